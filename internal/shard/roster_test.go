package shard

import (
	"math/rand/v2"
	"testing"
)

func cells[T any](r *Roster[T]) (n int) {
	for s := range r.pages.All() {
		n += len(s.Value.chunks) * chunkCells
	}
	return n
}

func TestRosterHoldsItsMembersInLittleRoom(t *testing.T) {
	const size = 1000
	var roster Roster[int]
	r := rand.New(rand.NewPCG(1, 0))
	var places [size]*Cell[int]
	serials := map[uint64]bool{}
	for range 50 * size {
		i := r.IntN(size)
		if places[i] != nil {
			places[i].Vacate()
		}
		var serial uint64
		if places[i], serial = roster.Add(&i); serials[serial] || serial == 0 {
			t.Fatal("serial", serial)
		}
		serials[serial] = true
	}
	found := 0
	for member := range roster.All() {
		if found++; places[*member].get() != member {
			t.Fatal("a member that left is listed")
		}
	}
	if found != size || cells(&roster) > 20*size {
		t.Errorf("%d members in %d cells", found, cells(&roster))
	}
	for _, place := range places {
		place.Vacate()
	}
	if roster.Compact(); cells(&roster) != 0 {
		t.Error(cells(&roster), "cells are left")
	}
}
