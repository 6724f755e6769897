package goruntime

import (
	"bytes"
	"fmt"
	"iter"
	"path"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"
)

// The runtime's functions that weft calls, bound by findSymbols.
var (
	newcoro      func(func(*coro)) *coro
	coroswitch   func(*coro)
	getStackMap  func(*stkframe, bool) (locals, args bitvector, objects []stackObjectRecord)
	forEachGRace func(func(G))
	copystack    func(g G, size uintptr)
	casgstatus   func(g G, from, to uint32)
	runqput      func(p uintptr, g G, next bool)
	profileFirst func(g G, buffer []uintptr, yield func())
)

// The runtime's variables that the linker refuses to name.
var (
	shrinkingOff *int32
	maxStackSize *uintptr
)

// ownPull marks the one instance of iter.Pull that weft links. It is never
// called: it keeps newcoro and coroswitch in the binary.
type ownPull struct{ WeftKeepsCoroutinesLinked bool }

var keepLinked struct {
	pull        func(iter.Seq[ownPull]) (func() (ownPull, bool), func())
	setMaxStack func(int) int
}

func findSymbols(layout *SwitchLayout) (err error) {
	keepLinked.pull, keepLinked.setMaxStack = iter.Pull[ownPull], debug.SetMaxStack
	var switchOnSystemStack, shrinkstack, setMaxStack uintptr
	entries := map[string]func(uintptr){
		"runtime.newcoro":                   bind(&newcoro),
		"runtime.coroswitch":                bind(&coroswitch),
		"runtime.(*stkframe).getStackMap":   bind(&getStackMap),
		"runtime.forEachGRace":              bind(&forEachGRace),
		"runtime.copystack":                 bind(&copystack),
		"runtime.casgstatus":                bind(&casgstatus),
		"runtime.runqput":                   bind(&runqput),
		"runtime.tryRecordGoroutineProfile": bind(&profileFirst),
		"runtime.coroswitch_m":              func(pc uintptr) { switchOnSystemStack = pc },
		"runtime.shrinkstack":               func(pc uintptr) { shrinkstack = pc },
		"runtime/debug.setMaxStack":         func(pc uintptr) { setMaxStack = pc },
	}
	// The runtime is linked first, so this reads a few thousand names at most.
	for fn := range functions() {
		if found, ok := entries[fn.Name()]; ok {
			found(fn.Entry())
			if delete(entries, fn.Name()); len(entries) == 0 {
				break
			}
		}
	}
	for name := range entries {
		return fmt.Errorf("the binary has no %s", name)
	}
	layout.Marking = markingFlag()
	layout.Tracing = globalReadBy[bool](switchOnSystemStack, "traceruntime.go", &err)
	layout.Profiling = globalReadBy[bool](switchOnSystemStack, "coro.go", &err)
	shrinkingOff = globalReadBy[int32](shrinkstack, "stack.go", &err)
	maxStackSize = globalReadBy[uintptr](setMaxStack, "rdebug.go", &err)
	return err
}

// bind returns a function that makes *fn call the code at an address.
func bind[F any](fn *F) func(uintptr) {
	return func(pc uintptr) { *(**uintptr)(unsafe.Pointer(fn)) = &pc }
}

func runtimeModule() unsafe.Pointer { return findfunc(CodeOf(runtime.GC)).module }

func funcAt(pc uintptr) *runtime.Func { return (*runtime.Func)(findfunc(pc).fn) }

// functions yields the binary's functions in address order.
func functions() iter.Seq[*runtime.Func] {
	type functab struct{ entry, _ uint32 }
	module := runtimeModule()
	text := *(*uintptr)(unsafe.Add(module, offset.moduleText))
	return func(yield func(*runtime.Func) bool) {
		for _, f := range *(*[]functab)(unsafe.Add(module, offset.moduleFuncs)) {
			if fn := funcAt(text + uintptr(f.entry)); fn != nil && !yield(fn) {
				return
			}
		}
	}
}

// MayUseIterPull reports whether the program links a use of iter.Pull or
// iter.Pull2, or can load a plugin that does. The runtime kills a process that
// uses such an iterator under another thread lock than it was made under.
func MayUseIterPull() bool {
	names := *(*[]byte)(unsafe.Add(runtimeModule(), offset.moduleNames))
	if bytes.Contains(names, []byte("\x00plugin.open\x00")) {
		return true
	}
	for {
		_, rest, found := bytes.Cut(names, []byte("\x00iter.Pull"))
		if !found {
			return false
		}
		end := bytes.IndexByte(rest, 0)
		if !bytes.Contains(rest[:end], []byte("WeftKeepsCoroutinesLinked")) && !bytes.Contains(rest[:end], []byte("goruntime.ownPull")) {
			return true
		}
		names = rest[end:]
	}
}

// MayHaveRegions reports whether a goroutine may be inside a region of a trace. One
// that ends on another goroutine than it began on makes the whole trace unreadable.
func MayHaveRegions() bool { return *Layout.Tracing && linksRegions() }

var linksRegions = sync.OnceValue(func() bool {
	return bytes.Contains(*(*[]byte)(unsafe.Add(runtimeModule(), offset.moduleNames)), []byte("\x00runtime/trace.userRegion\x00"))
})

// A globalRead is an instruction that loads a package-level variable.
type globalRead struct{ pc, addr, width uintptr }

// globalReadBy returns the one variable of type T that the function at entry
// reads on a line of the named source file.
func globalReadBy[T any](entry uintptr, file string, err *error) *T {
	fn, end := funcAt(entry), entry
	for funcAt(end) == fn {
		end += 4
	}
	var found *T
	for _, read := range globalReads(entry, unsafe.Slice(At[byte](entry), end-entry)) {
		if name, _ := fn.FileLine(read.pc); read.width != unsafe.Sizeof(*found) || path.Base(name) != file {
			continue
		}
		if found != nil && found != At[T](read.addr) {
			found = nil
			break
		}
		found = At[T](read.addr)
	}
	if found == nil {
		*err = fmt.Errorf("%s does not read exactly one %T in %s", fn.Name(), *new(T), file)
	}
	return found
}
