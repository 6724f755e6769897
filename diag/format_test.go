package diag_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weft/weft/diag"
)

// The samples are never to change: a later version of a format adds one of its own.
func sample(t testing.TB, name string) []byte {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func rewrite(t *testing.T, text []byte) []byte {
	f, err := diag.Read(bytes.NewReader(text))
	check(t, err)
	var out bytes.Buffer
	if f.Dump != nil {
		check(t, f.Dump.WriteJSON(&out))
	} else {
		check(t, f.Recording.WriteJSON(&out))
	}
	return out.Bytes()
}

func values(t *testing.T, text []byte) (all []any) {
	for d := json.NewDecoder(bytes.NewReader(text)); d.More(); {
		all = append(all, nil)
		check(t, d.Decode(&all[len(all)-1]))
	}
	return all
}

// keeps checks that got has all that is in want. It may have more.
func keeps(t *testing.T, path string, got, want any) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for key, value := range want {
			if key != "version" {
				keeps(t, path+"."+key, fields[key], value)
			}
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			t.Fatalf("%s has %d items, want %d", path, len(items), len(want))
		}
		for i := range want {
			keeps(t, path+"[]", items[i], want[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	for _, name := range []string{"dump-v1.json", "recording-v1.jsonl"} {
		text := sample(t, name)
		keeps(t, name, values(t, rewrite(t, text)), values(t, text))
	}
	d, err := diag.ReadDump(bytes.NewReader(sample(t, "dump-v1.json")))
	check(t, err)
	contains(t, d.String(), `#1 "checkout" waits for wsync.Monitor`, `#9000 "größe" mounted on worker-1`, "created by main.main")
	r, err := diag.ReadRecording(bytes.NewReader(sample(t, "recording-v1.jsonl")))
	check(t, err)
	contains(t, r.Report().String(), "weft.Sleep under Pin", "main.sign", "time slice", "overwrote the oldest 3")
}

func TestFilesAsShellsAndEditorsSaveThem(t *testing.T) {
	for _, name := range []string{"dump-v1.json", "recording-v1.jsonl"} {
		text := sample(t, name)
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
		check(t, err)
		for form, variant := range map[string][]byte{
			"UTF-16": wide, "a byte-order mark": append([]byte("\ufeff"), text...),
			"CRLF": bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n\r\n")),
		} {
			if !bytes.Equal(rewrite(t, variant), rewrite(t, text)) {
				t.Errorf("%s with %s reads differently", name, form)
			}
		}
	}
}

func TestTruncatedRecordingYieldsWhatItHolds(t *testing.T) {
	text := sample(t, "recording-v1.jsonl")
	for size := bytes.IndexByte(text, '\n'); size < len(text)-2; size += 197 {
		want := 0
		for line := range bytes.Lines(text[:size]) {
			if bytes.HasPrefix(line, []byte(`{"event"`)) && json.Valid(line) {
				want++
			}
		}
		r, err := diag.ReadRecording(bytes.NewReader(text[:size]))
		check(t, err)
		if !r.Truncated || len(r.Events) != want {
			t.Fatalf("%d bytes gave %d events, want %d; truncated: %v", size, len(r.Events), want, r.Truncated)
		}
		contains(t, r.Report().String(), "cut short")
	}
}

func TestUnknownEventsAreOwnedUpTo(t *testing.T) {
	r, err := diag.ReadRecording(strings.NewReader(`{"format":"weft-recording","version":1}{"novel":1}{"event":{"kind":"Park"}}{"end":true}`))
	check(t, err)
	contains(t, r.Report().String(), `does not know the kind "Park"`)
}

func TestBadFilesAreExplained(t *testing.T) {
	const dump, recording = `{"format":"weft-dump","version":1,`, `{"format":"weft-recording","version":1}`
	for text, want := range map[string]string{
		"":                                   "empty",
		"goroutine 1 [running]:":             "neither",
		"\x1f\x8b\x08":                       "neither",
		`[1]`:                                "neither",
		`{"format":"weft-dump"}`:             "no valid version",
		`{"format":"weft-dump","version":2}`: "use a newer weft",
		dump + `"threads":[`:                 "cut short",
		dump + `"threads":7}`:                "damaged",
		dump + `"groups":[null]}`:            "null",
		dump + `"threads":[{"id":1}]}`:       "does not have",
		dump + `"chains":[{"threads":[1]}]}`: "chain 1",
		dump + `"containers":[{"id":1,"parent":1}]}`: "out of order",
		dump + `"notes":[]}{}`:                       "more after",
		recording + `{"event":{"stack":9}}`:          "record 2 has a stack",
		recording + "{}\nnonsense":                   "record 3 is damaged",
		recording + `{"end":true}` + recording:       "more after",
		recording + recording:                        "record 2 begins another",
	} {
		if _, err := diag.Read(strings.NewReader(text)); !errors.Is(err, diag.ErrFormat) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// Whatever Read accepts can be shown and exported.
func FuzzRead(f *testing.F) {
	f.Add([]byte(`{"format":"weft-dump","version":1,"groups":[{"state":"new"}],"containers":[{"id":1}],"threads":[{"id":1,"container":1}],` +
		`"chains":[{"kind":"open","threads":[1,1],"resources":["thread #1"]}]}`))
	f.Add([]byte(`{"format":"weft-recording","version":1}{"stack":{"id":1,"frames":[{"inlined":true}]}}{"cpu":{"stack":1}}` +
		`{"event":{"kind":"pin","weight":-1,"duration":-1,"latency":1}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		switch file, err := diag.Read(bytes.NewReader(text)); {
		case err != nil:
		case file.Dump != nil:
			check(t, errors.Join(file.Dump.WriteText(io.Discard, 1), file.Dump.WriteChains(io.Discard, 1), file.Dump.WriteProfile(io.Discard)))
		default:
			check(t, errors.Join(file.Recording.Report().WriteText(io.Discard, 1), file.Recording.WriteProfile(io.Discard)))
		}
	})
}
