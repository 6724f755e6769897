package config

import "testing"

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "512": 512, "512B": 512, "2k": 2 << 10, "64MiB": 64 << 20, "64 mib": 64 << 20, "3G": 3 << 30, "1TiB": 1 << 40} {
		if got, ok := ParseSize(text); !ok || got != want {
			t.Errorf("%q is %d, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "MiB", "64MB", "1.5GiB", "-1", "1,024", "1ib", "2kk", "9000000TiB", "1e6"} {
		if got, ok := ParseSize(text); ok {
			t.Errorf("%q was taken for %d", text, got)
		}
	}
}
