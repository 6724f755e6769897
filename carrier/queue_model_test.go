//go:build weftmodel

package carrier

import (
	"slices"
	"testing"

	"github.com/weft/weft/internal/model"
)

func drain(q *queue[int]) (items []int) {
	for item := q.pop(); item != nil; item = q.pop() {
		items = append(items, *item)
	}
	return items
}

// The ring starts with two slots, and its indices just short of overflow, so these
// few operations make it wrap, reuse slots and grow.
func TestModelQueue(t *testing.T) {
	for _, c := range []struct {
		before  int    // items pushed beforehand
		owner   string // + pushes, - pops, ~ tidies
		thieves int
	}{{1, "+-+", 1}, {2, "+-", 1}, {2, "-++", 1}, {2, "-~+", 1}, {1, "-", 2}, {2, "", 2}} {
		schedules := model.Explore(func() ([]func(), func()) {
			var q queue[int]
			q.init(2)
			q.private = c.before == 1
			const start = 1<<32 - 2
			q.head.Store(start)
			q.tail, q.cleared = start, start
			pushed := 0
			push := func() { q.push(new(pushed)); pushed++ }
			for range c.before {
				push()
			}
			var popped []int
			actors := []func(){func() {
				for _, op := range c.owner {
					switch op {
					case '+':
						push()
					case '~':
						q.tidy()
					default:
						if item := q.pop(); item != nil {
							popped = append(popped, *item)
						}
					}
				}
			}}
			loot := make([]queue[int], c.thieves)
			for i := range loot {
				loot[i].init(2)
				actors = append(actors, func() { loot[i].steal(&q, 2) })
			}
			return actors, func() {
				shares := [][]int{append(popped, drain(&q)...)}
				for i := range loot {
					shares = append(shares, drain(&loot[i]))
				}
				all := slices.Sorted(slices.Values(slices.Concat(shares...)))
				inOrder := !slices.ContainsFunc(shares, func(s []int) bool { return !slices.IsSorted(s) })
				if !inOrder || len(all) != pushed || len(slices.Compact(all)) != pushed {
					t.Fatalf("%+v: %d were pushed, and the owner and thieves have %v", c, pushed, shares)
				}
			}
		})
		t.Logf("%+v: %d schedules", c, schedules)
	}
}
