package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
)

// buildShop builds the example with the planted faults.
func buildShop(t *testing.T, flags ...string) (binary string) {
	if testing.Short() || len(testkit.Emulator()) > 0 {
		t.Skip("builds and runs the example")
	}
	binary = filepath.Join(t.TempDir(), "troubled")
	args := append(append([]string{"build", "-o", binary}, flags...), "../../examples/troubled")
	if out, err := exec.Command(testkit.NeedTool(t, "go"), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func startShop(t *testing.T, binary string) (pid string) {
	cmd := exec.CommandContext(t.Context(), binary)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { cmd.Wait() })
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)
	return strconv.Itoa(cmd.Process.Pid)
}

// startConsole runs weft console until the test ends.
func startConsole(t *testing.T, operand string) (url, origin string) {
	ctx, stop := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, []string{"console", operand, "--json"}, stdout, os.Stderr)
		stdout.Close()
	}()
	t.Cleanup(func() {
		if stop(); <-status != 0 {
			t.Error("weft console failed")
		}
	})
	var reply struct{ URL string }
	check(t, json.NewDecoder(printed).Decode(&reply))
	origin, _, _ = strings.Cut(reply.URL, "#")
	return reply.URL, origin
}

// The window of a recording or a search is widened until the fault shows, so that a
// slow machine only takes longer.
func eventuallyPrints(t *testing.T, what string, command func(window string) string, wants ...string) {
	t.Helper()
	window := 400 * time.Millisecond
	testkit.Eventually(t, what, func() bool {
		out := command(window.String())
		window *= 2
		return missing(out, wants) == nil
	})
}

func TestCommandFindsThePlantedFaults(t *testing.T) {
	t.Parallel()
	pid := startShop(t, buildShop(t))
	file := filepath.Join(t.TempDir(), "shop.jsonl")
	prints(t, weftOK(t, "list"), pid, "troubled")
	eventuallyPrints(t, "the deadlock and the blocked chain", func(string) string { return weftOK(t, "locks", pid) },
		"1 deadlock", `"checkout" waits for wsync.Monitor`, "main.(*shop).refund.func1", "Lock chain, blocked", `"audit" waits for`, "(and 10 more like it)")
	eventuallyPrints(t, "the leak", func(window string) string { return weftOK(t, "leaks", pid, "-for", window) },
		"threads of main.(*shop).fillOrder.func1, and growing", "12 threads of main.(*shop).monthlyReport can never wake")
	eventuallyPrints(t, "the pin", func(window string) string {
		weftOK(t, "record", pid, "-for", window, "-o", file)
		return weftOK(t, "report", file)
	}, "weft.Sleep under Pin", "main.printLabels")
	prints(t, weftOK(t, "dump", pid), `executor 1 "sessions": 2000 threads`, "at main.awaitCustomer", "order=")
	prints(t, weftOK(t, "top", pid, "-every", "100ms"), "DEADLOCKS  1", "main.awaitCustomer")
}

func TestConsoleShowsThePlantedFaults(t *testing.T) {
	t.Parallel()
	binary := buildShop(t, "-trimpath="+strconv.FormatBool(os.Getenv("WEFT_TEST_SCREENSHOTS") != ""))
	b := openBrowser(t)
	url, origin := startConsole(t, startShop(t, binary))
	b.open(url)
	b.see(".alert", "1 deadlock")
	b.see("td", "main.awaitCustomer")
	b.see("canvas", "")
	if address := b.eval("location.href"); strings.Contains(address, "token") {
		t.Errorf("the token stayed in the address: %s", address)
	}

	b.click("nav a", "Leaks")
	b.click("button", "Look for leaks")
	b.click("nav a", "Recording")
	b.click("button", "Record")

	b.click("nav a", "Lock chains")
	b.see(".node.deadlocked", "checkout")
	b.see(".node.deadlocked", "refund")
	b.click(".node.blocked", "audit")
	b.see(".frames", "main.(*shop).audit")
	b.photograph("locks")

	b.click("nav a", "Threads")
	b.see("summary", "2,000 threads")
	b.click("button", "Show more (1,950 left)")
	b.see("button", "Show more (1,900 left)")
	b.click(".tree button", "executor sessions")
	b.search("MONTHLY")
	b.see(".card", "No thread matches")
	b.click(".tree button", "All threads")
	b.see("td", "monthly-report")
	b.photograph("threads")

	b.click("nav a", "Leaks")
	b.see("h2", "threads of main.(*shop).fillOrder.func1, and growing")
	b.photograph("leaks")

	b.click("nav a", "Recording")
	b.see("td", "main.printLabels")
	b.see(".lane.pin i", "")
	b.eval("{const e = document.querySelector('h2 select'); e.value = 'waits'; e.onchange()}")
	b.see(".d3-flame-graph-label", "main.askCourier")
	b.photograph("recording")
	b.click("nav a", "Overview")
	b.photograph("overview")
	b.finish(origin)

	t.Run("users' text stays text", func(t *testing.T) {
		b.T, b.requested = t, nil
		const markup = `<img src=x><script>document.title="owned"</script>`
		place := diag.Frame{Function: markup, File: markup, Line: 1}
		group := &diag.Group{Count: 1, Kind: diag.Virtual, GoState: markup, Entry: place, Stack: diag.Stack{place}}
		d := &diag.Dump{
			Process: diag.Info{Program: markup}, Groups: []*diag.Group{group}, Containers: []diag.Container{{ID: 1, Name: markup}},
			Threads: []diag.Thread{{ID: 1, Name: markup, Group: group, WaitsFor: markup, Labels: map[string]string{markup: markup}}},
		}
		d.Chains = []diag.Chain{{Kind: diag.Deadlocked, Threads: []*diag.Thread{&d.Threads[0]}, Resources: []string{markup}}}
		r := &diag.Recording{
			Duration: time.Second, CPU: []diag.Sample{{Count: 1, Time: 1, Stack: group.Stack}},
			Events: []diag.Event{{Kind: diag.EventPin, Name: markup, Reason: markup, Weight: 1, Stack: group.Stack}},
		}
		show := func(write func(io.Writer) error, look func()) {
			file := filepath.Join(t.TempDir(), "saved.json")
			check(t, new(session).save(file, write))
			url, _ := startConsole(t, file)
			b.open(url)
			look()
			if made := b.eval("document.querySelectorAll('main img, main script, #process *').length"); made != "0" {
				t.Errorf("names became %s elements", made)
			}
		}
		show(d.WriteJSON, func() {
			b.see("td", markup)
			b.see(".tree", markup)
			b.click("nav a", "Lock chains")
			b.see(".node", "<img")
		})
		show(r.WriteJSON, func() { b.see(".d3-flame-graph-label", markup) })
		b.finish("http://127.0.0.1:")
	})
}
