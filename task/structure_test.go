package task_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/task"
)

func violates(t *testing.T, fn func()) {
	t.Helper()
	defer func() {
		t.Helper()
		err, _ := recover().(error)
		is(t, err, weft.ErrStructure)
	}()
	fn()
}

func TestOutOfOrderClose(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		var order []int
		var scopes []*task.Scope
		for i := range 3 {
			s := task.Open(background)
			s.Go(func(context.Context) error { weft.Sleep(time.Hour); order = append(order, i); return nil })
			scopes = append(scopes, s)
		}
		violates(t, scopes[0].Close)
		equal(t, fmt.Sprint(order), "[2 1 0]")
		scopes[1].Close()
		equal(t, thread.Current().OpenScope(), nil)
	})
}

func TestThreadClosesItsScopes(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		ended := 0
		weft.Go(func() {
			for range 2 {
				task.Open(background).Go(func(context.Context) error { weft.Sleep(time.Hour); ended++; return nil })
			}
		}).Join()
		equal(t, ended, 2)
	})
}

func TestScopedValuesAreInherited(t *testing.T) {
	user := weft.NewScopedValue[string]()
	get := func(context.Context) (string, error) { v, _ := user.Get(); return v, nil }
	for _, opts := range [][]task.Option{nil, {task.Factory(weft.Platform().Factory())}} {
		everywhere(t, func(t *testing.T) {
			user.With("ann", func() {
				s, e := task.Open(background, opts...), task.NewExecutor(opts...)
				defer s.Close()
				defer e.Close()
				nested := func(ctx context.Context) (string, error) {
					inner := task.Open(ctx, opts...)
					defer inner.Close()
					sub := task.Fork(inner, get)
					inner.Join()
					return sub.Result()
				}
				all := task.Fork(s, func(ctx context.Context) (string, error) {
					var rebound string
					user.With("bob", func() { rebound, _ = nested(ctx) })
					inherited, _ := nested(ctx)
					return rebound + " " + inherited, nil
				})
				is(t, s.Join(), nil)
				got, _ := all.Result()
				equal(t, got, "bob ann")
				got, _ = task.Submit(e, get).Get()
				equal(t, got, "")
			})
		})
	}
}

func TestBindingsMustNest(t *testing.T) {
	v := weft.NewScopedValue[int]()
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		v.With(1, func() {
			violates(t, func() { task.Fork(s, returns(1)) })
			violates(t, s.Close)
		})
		ended := false
		violates(t, func() {
			v.With(1, func() {
				task.Open(background).Go(func(context.Context) error { weft.Sleep(time.Hour); ended = true; return nil })
			})
		})
		equal(t, ended, true)
		testkit.Panics(t, "the real trouble", func() {
			v.With(1, func() { task.Open(background); panic("the real trouble") })
		})
		_, bound := v.Get()
		equal(t, bound, false)
		equal(t, thread.Current().OpenScope(), nil)
	})
}

func TestTreeOfContainers(t *testing.T) {
	e := task.NewExecutor(task.Name("pool"))
	defer e.Close()
	path, _ := task.Submit(e, func(ctx context.Context) (path []string, _ error) {
		a := task.Open(ctx, task.Name("a"))
		defer a.Close()
		b := task.Open(ctx, task.Name("b"))
		defer b.Close()
		owner := thread.Current()
		b.Go(func(context.Context) error {
			equal(t, thread.Current().Container().Owner, owner)
			equal(t, strings.Contains(runtime.FuncForPC(thread.Current().Entry()).Name(), "TestTreeOfContainers"), true)
			for c := thread.Current().Container(); c != nil; c = c.Parent {
				path = append(path, c.String())
			}
			return nil
		})
		err := b.Join()
		return path, err
	}).Get()
	if want := []string{"scope b", "scope a", "executor pool"}; !slices.Equal(path, want) {
		t.Errorf("got %q, want %q", path, want)
	}
}
