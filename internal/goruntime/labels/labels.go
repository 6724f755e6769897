// Package labels reads the pprof labels of other goroutines, on any Go release. It
// is apart from goruntime so that only programs that need it link runtime/pprof.
package labels

import (
	"context"
	"io"
	"reflect"
	"runtime/pprof"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/goruntime"
)

// A spy is a context that lets us see what pprof keeps in one.
type spy struct {
	context.Context
	seen  any
	plant any // if set, the answer in place of the real one
}

func (s *spy) Value(key any) any {
	if s.plant != nil {
		return s.plant
	}
	s.seen = s.Context.Value(key)
	return s.seen
}

type layout struct {
	set    reflect.Type // what pprof points a goroutine to
	offset uintptr      // in a g; 0 if it was not found
}

// learn labels a goroutine, and looks for the pointer in its g.
var learn = sync.OnceValue(func() layout {
	found := make(chan layout)
	go func() {
		ctx := &spy{Context: pprof.WithLabels(context.Background(), pprof.Labels("weft", "probe"))}
		pprof.SetGoroutineLabels(ctx)
		var l layout
		if set := reflect.ValueOf(ctx.seen); set.Kind() == reflect.Pointer {
			l = layout{set.Type().Elem(), offsetOf(set.Pointer())}
		}
		found <- l
	}()
	return <-found
})

//go:norace
func offsetOf(pointer uintptr) uintptr {
	// The search ends at the field, and the limit is for a release that has none.
	for off := uintptr(0); off < 512; off += goruntime.WordSize {
		if *goruntime.At[uintptr](uintptr(goruntime.Current()) + off) == pointer {
			return off
		}
	}
	return 0
}

// Of returns the labels of g, for a Decoder.
//
//go:norace
func Of(g goruntime.G) unsafe.Pointer {
	if off := learn().offset; off != 0 {
		return *goruntime.At[unsafe.Pointer](uintptr(g) + off)
	}
	return nil
}

// A Decoder turns goroutines' labels into maps, one for each distinct set.
type Decoder map[unsafe.Pointer]map[string]string

// Add returns the map that Fill will fill in from set, or nil if set is.
func (d Decoder) Add(set unsafe.Pointer) map[string]string {
	if set == nil {
		return nil
	}
	if d[set] == nil {
		d[set] = map[string]string{}
	}
	return d[set]
}

// Fill fills in the maps.
func (d Decoder) Fill() {
	if len(d) == 0 || learn().set == nil {
		return
	}
	if goruntime.Race { // a profile orders its taker after all who have set labels
		pprof.Lookup("goroutine").WriteTo(io.Discard, 0)
	}
	for set, decoded := range d {
		ctx := &spy{Context: context.Background(), plant: reflect.NewAt(learn().set, set).Interface()}
		pprof.ForLabels(ctx, func(key, value string) bool {
			decoded[key] = value
			return true
		})
	}
}
