package diag

import (
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/config"
)

// A Setting is a key of WEFT, or one of Go's collector's.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Live  bool   `json:"live"` // Set can change it
}

// Settings returns the settings in force.
func Settings() (all []Setting) {
	for _, v := range config.Values(*config.Get()) {
		all = append(all, Setting(v))
	}
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	for i, key := range []string{"gogc", "gomemlimit"} {
		value := "off"
		if n := samples[i].Value.Uint64(); n < math.MaxInt64 {
			value = strconv.FormatUint(n, 10)
		}
		all = append(all, Setting{key, value, true})
	}
	return all
}

// Set changes settings of this running program, all of them or none. They are written
// as in WEFT, and may include gogc and gomemlimit.
func Set(changes string) error {
	var (
		wefts []string
		gos   []func()
	)
	for item := range strings.SplitSeq(changes, ",") {
		key, value, _ := strings.Cut(item, "=")
		key, value = bare(key), bare(value)
		switch key {
		case "":
			if value != "" {
				return fmt.Errorf("weft: %q has no key", item)
			}
		case "gogc":
			percent, err := strconv.ParseUint(value, 10, 31)
			if value == "off" {
				gos = append(gos, func() { debug.SetGCPercent(-1) })
			} else if err == nil {
				gos = append(gos, func() { debug.SetGCPercent(int(percent)) })
			} else {
				return fmt.Errorf("weft: gogc is %q, want a percentage such as 100, or off", value)
			}
		case "gomemlimit":
			limit, ok := config.ParseSize(value)
			if value == "off" {
				limit = math.MaxInt64
			} else if !ok || limit < 1<<20 { // less would leave no time for anything but collecting
				return fmt.Errorf("weft: gomemlimit is %q, want off, or at least 1MiB as %s", value, config.SizeForm)
			}
			gos = append(gos, func() { debug.SetMemoryLimit(limit) })
		default:
			wefts = append(wefts, item)
		}
	}
	if len(wefts) > 0 {
		if err := config.Update(strings.Join(wefts, ",")); err != nil {
			return err
		}
	}
	for _, apply := range gos {
		apply()
	}
	return nil
}

// bare leaves out what WEFT ignores: letter case, spaces and quotes.
func bare(s string) string { return strings.ToLower(strings.Trim(s, " \t\r\n\"'")) }
