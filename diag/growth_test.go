package diag

import "testing"

func TestGrowing(t *testing.T) {
	for _, c := range []struct {
		name   string
		series []int64
		want   bool
	}{
		{"a ramp", []int64{1, 2, 3, 4, 5, 6, 7, 8}, true},
		{"a noisy ramp", []int64{12, 10, 25, 19, 31, 30, 48, 44}, true},
		{"too few samples", []int64{1, 20, 30, 40, 50}, false},
		{"too little", []int64{0, 0, 1, 1, 2, 2, 3, 3}, false},
		{"a warm-up", []int64{0, 30, 60, 90, 100, 100, 100, 100}, false},
		{"one step", []int64{0, 0, 0, 0, 99, 99, 99, 99}, false},
		{"a sawtooth", []int64{0, 50, 10, 60, 20, 70, 30, 80}, false},
	} {
		if got := growing(c.series, 4); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestTrendsAreBounded(t *testing.T) {
	var tr trends[int]
	for i := range 1000 {
		tr.add(map[int]int64{i: 1, -1: int64(i)})
	}
	if len(tr.series) != mostSamples+1 || len(tr.series[-1]) != mostSamples || tr.series[-1][mostSamples-1] != 999 {
		t.Errorf("%d sites, and the series %v", len(tr.series), tr.series[-1])
	}
}
