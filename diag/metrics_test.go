package diag_test

import (
	"encoding/json"
	"expvar"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/wsync"
)

func TestMetrics(t *testing.T) {
	if !testkit.Isolated(t) { // the counts are of the whole process, and reading them starts sampling
		return
	}
	var monitor wsync.Monitor
	monitor.Enter()
	defer monitor.Exit()
	pinned := start(t, "", func() { cgopin.Do(idle) })
	parked(t, pinned, start(t, "x\"}\nevil 1", idle), start(t, "", func() { weft.Sleep(time.Hour) }), start(t, "", func() { monitor.Do(func() {}) }))
	diag.Compact()

	expvar.Publish("weft", diag.Expvar())
	var m diag.Metrics
	check(t, json.Unmarshal([]byte(expvar.Get("weft").String()), &m))
	if m.Threads != (diag.ThreadCounts{Blocked: 1, Waiting: 2, TimedWaiting: 1}) || m.Pinned != 1 || len(m.Functions) != 4 {
		t.Errorf("got %+v", m)
	}
	if testkit.Assembly() && (m.FrozenThreads != 3 || m.Freezes < 3 || m.FrozenBytes == 0 || m.ResidentBytes == 0) {
		t.Errorf("got %+v", m)
	}
	pinned.Interrupt()
	pinned.Join()

	page := httptest.NewRecorder()
	diag.MetricsHandler().ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	contains(t, page.Body.String(), "weft_threads{state=\"blocked\"} 1\n", "weft_threads_parked 3\n", "# TYPE weft_pins_total counter\nweft_pins_total 1\n")
	valid := regexp.MustCompile(`^(# HELP weft_\w+ .+|# TYPE weft_\w+ (gauge|counter)|weft_\w+(\{\w+="\w+"\})? [0-9.e+-]+)\n$`)
	for line := range strings.Lines(page.Body.String()) {
		if !valid.MatchString(line) {
			t.Errorf("bad line %q", line)
		}
	}
	testkit.Eventually(t, "latency is sampled", func() bool {
		weft.Go(weft.Yield).Join()
		l := diag.ReadMetrics().Latency
		return l.Samples > 0 && 0 < l.Median && l.Median <= l.P99 && l.P99 <= l.Max
	})
}
