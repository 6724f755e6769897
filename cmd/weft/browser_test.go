package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/internal/testkit"
)

// A browser is one page of headless Chromium, driven over its debugging pipe.
type browser struct {
	*testing.T
	to      *os.File
	from    *bufio.Reader
	session string
	calls   int
	// complaints has the page's exceptions, and what the browser logged as errors.
	complaints []string
	requested  []string
}

func openBrowser(t *testing.T) *browser {
	if runtime.GOOS == "windows" {
		t.Skip("the debugging pipe needs inherited descriptors")
	}
	profile, err := os.MkdirTemp("", "chromium") // not t.TempDir: its children may write on for a moment
	check(t, err)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	itsInput, to, err := os.Pipe()
	check(t, err)
	from, itsOutput, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(profile) })
	cmd := exec.Command(testkit.NeedTool(t, "chromium"), args...)
	cmd.ExtraFiles = []*os.File{itsInput, itsOutput}
	check(t, cmd.Start())
	itsInput.Close()
	itsOutput.Close()
	t.Cleanup(func() {
		to.Close() // at which it exits
		defer time.AfterFunc(5*time.Second, func() { cmd.Process.Kill() }).Stop()
		cmd.Wait()
		from.Close()
	})
	from.SetReadDeadline(time.Now().Add(3 * testkit.Patience))

	b := &browser{T: t, to: to, from: bufio.NewReader(from)}
	var page struct{ TargetID, SessionID string }
	b.call("Target.createTarget", map[string]any{"url": "about:blank"}, &page)
	b.call("Target.attachToTarget", map[string]any{"targetId": page.TargetID, "flatten": true}, &page)
	b.session = page.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": 1360, "height": 640, "deviceScaleFactor": 1, "mobile": false}, nil)
	return b
}

func (b *browser) call(method string, params map[string]any, result any) {
	b.Helper()
	b.calls++
	request := map[string]any{"id": b.calls, "method": method}
	if params != nil {
		request["params"] = params
	}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, err := json.Marshal(request)
	check(b.T, err)
	_, err = b.to.Write(append(text, 0))
	check(b.T, err)
	for {
		text, err := b.from.ReadBytes(0)
		check(b.T, err)
		var message struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct {
				Entry   struct{ Level string }
				Request struct{ URL string }
			}
		}
		check(b.T, json.Unmarshal(text[:len(text)-1], &message))
		switch {
		case message.Method == "Runtime.exceptionThrown" || message.Params.Entry.Level == "error":
			b.complaints = append(b.complaints, string(text))
		case message.Method == "Network.requestWillBeSent":
			b.requested = append(b.requested, message.Params.Request.URL)
		case message.ID != b.calls:
		case message.Error != nil:
			b.Fatalf("%s: %s", method, message.Error)
		default:
			if result != nil {
				check(b.T, json.Unmarshal(message.Result, result))
			}
			return
		}
	}
}

func (b *browser) open(url string) { b.call("Page.navigate", map[string]any{"url": url}, nil) }

// eval returns the value of a script, as text.
func (b *browser) eval(script string) string {
	var reply struct{ Result struct{ Value any } }
	b.call("Runtime.evaluate", map[string]any{"expression": script, "returnByValue": true}, &reply)
	return fmt.Sprint(reply.Result.Value)
}

// find is a script for the first visible element that matches and contains text.
func find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

// see waits for a visible element.
func (b *browser) see(selector, text string) {
	b.Helper()
	for began := time.Now(); b.eval("Boolean("+find(selector, text)+")") != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > testkit.Patience || len(b.complaints) > 0 {
			b.Fatalf("no %s with %q in:\n%s\n%s", selector, text, b.eval("document.body.innerText"), strings.Join(b.complaints, "\n"))
		}
	}
}

func (b *browser) click(selector, text string) {
	b.Helper()
	b.see(selector, text)
	b.eval(find(selector, text) + ".dispatchEvent(new MouseEvent('click', {bubbles: true}))")
}

func (b *browser) search(text string) {
	b.eval(fmt.Sprintf("{const e = document.querySelector('input[type=search]'); e.value = %q; e.dispatchEvent(new Event('input'))}", text))
}

// photograph saves the page in the folder WEFT_TEST_SCREENSHOTS, if that is set.
func (b *browser) photograph(name string) {
	if folder := os.Getenv("WEFT_TEST_SCREENSHOTS"); folder != "" {
		time.Sleep(400 * time.Millisecond) // for transitions
		var shot struct{ Data []byte }
		b.call("Page.captureScreenshot", map[string]any{"captureBeyondViewport": true}, &shot)
		check(b.T, os.WriteFile(filepath.Join(folder, name+".png"), shot.Data, 0o666))
	}
}

// finish checks that the page had no error, and asked only origin for anything.
func (b *browser) finish(origin string) {
	b.Helper()
	if problem := b.eval("document.querySelector('#problem:not([hidden])')?.textContent ?? ''"); problem != "" || len(b.complaints) > 0 {
		b.Errorf("the page had problems: %s %s", problem, b.complaints)
	}
	for _, url := range b.requested {
		if !strings.HasPrefix(url, origin) {
			b.Errorf("the page asked for %s", url)
		}
	}
}
