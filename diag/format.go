package diag

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// docs/formats.md describes the files. Every release must read all earlier
// versions whole: testdata has a sample of each.
const (
	dumpFormat       = "weft-dump"
	dumpVersion      = 1
	recordingFormat  = "weft-recording"
	recordingVersion = 1
)

// ErrFormat is what the errors match that come of a file's being foreign, damaged or
// from a later release.
var ErrFormat = errors.New("diag: cannot read this file")

func formatError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
}

// A signature begins each file.
type signature struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// A File is what [Read] found: one of the two is set.
type File struct {
	Dump      *Dump
	Recording *Recording
}

// Read reads a dump from [Dump.WriteJSON] or a recording from [Recording.WriteJSON], of
// this release or an earlier one. A recording that was cut short yields what it holds.
func Read(r io.Reader) (File, error) {
	const foreign = "it is neither a weft recording nor a dump in JSON"
	// A shell's redirection may have added a byte-order mark, or made it UTF-16.
	decoder := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	var first json.RawMessage
	var syntax *json.SyntaxError
	switch err := decoder.Decode(&first); {
	case err == io.EOF:
		return File{}, formatError("it is empty")
	case err == io.ErrUnexpectedEOF:
		return File{}, formatError("it is cut short at the very start, or else it is a dump, which must be whole")
	case errors.As(err, &syntax):
		return File{}, formatError("it is damaged, or %s (byte %d: %v)", foreign, syntax.Offset, err)
	case err != nil:
		return File{}, err
	}
	var sig signature
	json.Unmarshal(first, &sig) // whatever does not fit is foreign
	newest := map[string]int{dumpFormat: dumpVersion, recordingFormat: recordingVersion}[sig.Format]
	switch {
	case newest == 0:
		return File{}, formatError(foreign)
	case sig.Version < 1:
		return File{}, formatError("it is a %s with no valid version", sig.Format)
	case sig.Version > newest:
		return File{}, formatError("it is a %s of version %d, and this release reads up to %d: use a newer weft", sig.Format, sig.Version, newest)
	case sig.Format == recordingFormat:
		recording, err := readRecording(first, decoder)
		return File{Recording: recording}, err
	}
	if decoder.More() {
		return File{}, formatError("there is more after the dump; keep one in each file")
	}
	d, err := readDump(first)
	return File{Dump: d}, err
}

// ReadDump is Read for a file that must be a dump.
func ReadDump(r io.Reader) (*Dump, error) {
	f, err := Read(r)
	if err == nil && f.Dump == nil {
		err = formatError("it is a recording, not a dump")
	}
	return f.Dump, err
}

// ReadRecording is Read for a file that must be a recording.
func ReadRecording(r io.Reader) (*Recording, error) {
	f, err := Read(r)
	if err == nil && f.Recording == nil {
		err = formatError("it is a dump, not a recording")
	}
	return f.Recording, err
}

// A jsonWriter writes one value to a line, and keeps the first error.
type jsonWriter struct {
	*bufio.Writer
	encoder *json.Encoder
	err     error
}

func newJSONWriter(w io.Writer) *jsonWriter {
	buffered := bufio.NewWriterSize(w, 64<<10)
	return &jsonWriter{Writer: buffered, encoder: json.NewEncoder(buffered)}
}

func (w *jsonWriter) line(v any) {
	if w.err == nil {
		w.err = w.encoder.Encode(v)
	}
}

func (w *jsonWriter) close() error {
	if w.err != nil {
		return w.err
	}
	return w.Flush()
}
