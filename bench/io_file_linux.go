package main

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/wos"
)

const (
	blockSize = 4096
	readers   = 64
)

func init() {
	for _, w := range []struct {
		name, about string
		reads       randomReads
		env         []string
		ratio       float64
	}{
		{"io/read-direct", "O_DIRECT, on one processor", randomReads{wos.O_DIRECT, 256 << 20, 200}, []string{"GOMAXPROCS=1"}, 3},
		{"io/read-direct-all-cpus", "O_DIRECT", randomReads{wos.O_DIRECT, 256 << 20, 200}, nil, 3},
		{"io/read-cached", "from the page cache", randomReads{0, 16 << 20, 1000}, nil, 0.9},
	} {
		register(workload{
			name: w.name, about: "64 threads read random 4 KiB blocks of a file: " + w.about, env: w.env, targets: faster(w.ratio),
			sides: versus(
				func() { w.reads.run(openWos, func(fn func()) { weft.Go(fn) }) },
				func() { w.reads.run(openOS, goroutine) }),
		})
	}
	cached := randomReads{0, 16 << 20, 1000}
	register(workload{
		name: "io/read-cached-goroutines", about: "the same by plain goroutines", targets: faster(0.9),
		sides: versus(func() { cached.run(openWos, goroutine) }, func() { cached.run(openOS, goroutine) }),
	})
}

func goroutine(fn func()) { go fn() }

func openWos(name string, flag int) (io.ReaderAt, error) { return wos.OpenFile(name, flag, 0) }
func openOS(name string, flag int) (io.ReaderAt, error)  { return os.OpenFile(name, flag, 0) }

type randomReads struct{ flag, fileSize, each int }

func (r randomReads) run(open func(string, int) (io.ReaderAt, error), start func(func())) {
	name := numberedBlocks(r.fileSize)
	f, err := open(name, r.flag)
	os.Remove(name)
	measure.Check(err)
	cpu, began := measure.CPU(), time.Now()
	round := measure.Steady(func() {
		var done sync.WaitGroup
		done.Add(readers)
		for range readers {
			start(func() {
				defer done.Done()
				r.read(f)
			})
		}
		done.Wait()
	})
	perRead := round / float64(readers*r.each)
	measure.Report(perRead, "ns/op")
	measure.Report(perRead*(measure.CPU()-cpu)/float64(time.Since(began)), "cpu-ns/op")
}

func (r randomReads) read(f io.ReaderAt) {
	buffer := wos.Aligned(blockSize)
	for range r.each {
		block := rand.Uint32N(uint32(r.fileSize / blockSize))
		_, err := f.ReadAt(buffer, int64(block)*blockSize)
		measure.Check(err)
		measure.Equal(binary.LittleEndian.Uint32(buffer), block)
	}
}

// numberedBlocks makes a file in TMPDIR, which must be on a disk, whose blocks each
// begin with their number.
func numberedBlocks(size int) string {
	f, err := os.CreateTemp("", "weft-bench")
	measure.Check(err)
	defer f.Close()
	chunk := make([]byte, 1<<20)
	for offset := 0; offset < size; offset += len(chunk) {
		for i := 0; i < len(chunk); i += blockSize {
			binary.LittleEndian.PutUint32(chunk[i:], uint32((offset+i)/blockSize))
		}
		_, err := f.Write(chunk)
		measure.Check(err)
	}
	measure.Check(f.Sync())
	return f.Name()
}
