package diag

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/weft/weft"
)

// dumpJSON is a dump's file, in which pointers are numbers.
type dumpJSON struct {
	signature
	Process    Info         `json:"process"`
	Time       time.Time    `json:"time"`
	Notes      []string     `json:"notes,omitempty"`
	Chains     []chainJSON  `json:"chains"`
	Containers []Container  `json:"containers"`
	Groups     []*Group     `json:"groups"`
	Goroutines []*Group     `json:"goroutines"`
	Threads    []threadJSON `json:"threads,omitempty"` // written apart
}

type chainJSON struct {
	Kind      ChainKind `json:"kind"`
	Threads   []uint64  `json:"threads"`
	Resources []string  `json:"resources"`
}

type threadJSON struct {
	Thread
	State weft.State `json:"state"` // its group's, for whoever reads only the threads
	Group int        `json:"group"`
}

func orEmpty[T any](s []T) []T { return append([]T{}, s...) }

// WriteJSON writes the dump in the format that [ReadDump] reads.
func (d *Dump) WriteJSON(w io.Writer) error {
	file := dumpJSON{
		signature: signature{dumpFormat, dumpVersion}, Process: d.Process, Time: d.Time, Notes: d.Notes,
		Chains: []chainJSON{}, Containers: orEmpty(d.Containers), Groups: orEmpty(d.Groups), Goroutines: orEmpty(d.Goroutines),
	}
	for _, c := range d.Chains {
		entry := chainJSON{Kind: c.Kind, Resources: c.Resources}
		for _, t := range c.Threads {
			entry.Threads = append(entry.Threads, t.ID)
		}
		file.Chains = append(file.Chains, entry)
	}
	head, err := json.Marshal(file)
	if err != nil {
		return err
	}
	numbers := map[*Group]int{}
	for i, g := range d.Groups {
		numbers[g] = i
	}
	// The threads are streamed, since there may be millions.
	out := newJSONWriter(w)
	out.Write(bytes.TrimSuffix(head, []byte("}")))
	out.WriteString(`,"threads":[` + "\n")
	entry := new(threadJSON)
	for i, t := range d.Threads {
		if i > 0 {
			out.WriteByte(',')
		}
		*entry = threadJSON{t, t.State, numbers[t.Group]}
		out.line(entry)
	}
	out.WriteString("]}\n")
	return out.close()
}

// MarshalJSON returns what WriteJSON writes.
func (d *Dump) MarshalJSON() ([]byte, error) {
	var b bytes.Buffer
	err := d.WriteJSON(&b)
	return b.Bytes(), err
}

// UnmarshalJSON is ReadDump.
func (d *Dump) UnmarshalJSON(text []byte) error {
	read, err := ReadDump(bytes.NewReader(text))
	if err == nil {
		*d = *read
	}
	return err
}

// readDump checks every reference, so that what uses a Dump need not.
func readDump(text []byte) (*Dump, error) {
	var file dumpJSON
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, formatError("the dump is damaged: %v", err)
	}
	if slices.Contains(file.Groups, nil) || slices.Contains(file.Goroutines, nil) {
		return nil, formatError("the dump has a group that is null")
	}
	for i, c := range file.Containers {
		if c.ID != i+1 || c.Parent < 0 || c.Parent >= c.ID {
			return nil, formatError("the dump's container %d is out of order", c.ID)
		}
	}
	d := &Dump{
		Process: file.Process, Time: file.Time, Notes: file.Notes, Threads: make([]Thread, len(file.Threads)),
		Groups: file.Groups, Containers: file.Containers, Goroutines: file.Goroutines,
	}
	for i, t := range file.Threads {
		if t.Group < 0 || t.Group >= len(d.Groups) || t.Container < 0 || t.Container > len(d.Containers) {
			return nil, formatError("thread %d is in a group or container that the dump does not have", t.ID)
		}
		d.Threads[i] = t.Thread
		d.Threads[i].Group = d.Groups[t.Group]
	}
	slices.SortFunc(d.Threads, func(a, b Thread) int { return cmp.Compare(a.ID, b.ID) })
	for i, c := range file.Chains {
		entry, links := Chain{Kind: c.Kind, Resources: c.Resources}, len(c.Threads)
		for _, id := range c.Threads {
			entry.Threads = append(entry.Threads, d.Thread(id))
		}
		if c.Kind != Deadlocked {
			links--
		}
		if slices.Contains(entry.Threads, nil) || links < 1 || len(c.Resources) != links {
			return nil, formatError("chain %d does not fit the dump's threads", i+1)
		}
		d.Chains = append(d.Chains, entry)
	}
	return d, nil
}
