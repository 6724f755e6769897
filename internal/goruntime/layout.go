package goruntime

import (
	"fmt"
	"reflect"
	"unsafe"
)

// Offsets in runtime.g that the assembly hard-codes. Probe verifies them.
const (
	GStackLo, GStackHi, GStackGuard = 0, 8, 16
	GPanic, GDefer, GM              = 32, 40, 48
	GSP, GPC, GCtxt, GLR, GBP       = 56, 64, 80, 88, 96
	gSyscallSP                      = 104
)

// SwitchLayout is what the assembly switch needs to know of the runtime.
type SwitchLayout struct {
	Local                              uintptr // in g: see CachedLocal
	Status, WaitReason, LockedM        uintptr // in g
	CurG, LockedG, LockedExt, CgoCalls uintptr // in m
	Marking, Tracing, Profiling        *bool   // each turns true only while the world is stopped
}

// Layout is filled in by Probe. Until then Local names a word that is zero in
// every running goroutine, which sends all callers to their slow paths.
var Layout = SwitchLayout{Local: gSyscallSP}

// offset holds the offsets that only Go code uses.
var offset struct {
	stackTop, asyncSafePoint, parkingOnChan, coroArg   uintptr // in g
	labels, bubble, panicOnFault, fipsIndicator        uintptr // in g
	fipsBypass, ditWanted, secret, waitSince           uintptr // in g
	p, lockedInt, blocked                              uintptr // in m
	deferOnHeap, deferSP, deferFn, deferLink           uintptr // in _defer
	moduleRodata, moduleNames, moduleFuncs, moduleText uintptr // in moduledata
}

// Mirrors of the runtime's structs of the same names.
type (
	funcInfo struct {
		fn     unsafe.Pointer
		module unsafe.Pointer
	}
	coro struct {
		gp                   G
		_                    func(*coro)
		mp                   uintptr
		lockedExt, lockedInt uint32
	}
)

// fields reads one runtime struct, and remembers the first surprise.
type fields struct {
	of  reflect.Type
	err *error
}

func (f fields) lookup(name string) (reflect.StructField, bool) {
	if *f.err != nil {
		return reflect.StructField{}, false
	}
	field, ok := f.of.FieldByName(name)
	if !ok {
		*f.err = fmt.Errorf("%v has no field %s", f.of, name)
	}
	return field, ok
}

func (f fields) offset(name string, size uintptr) uintptr {
	field, ok := f.lookup(name)
	if ok && field.Type.Size() != size {
		*f.err = fmt.Errorf("%v.%s has %d bytes, not %d", f.of, name, field.Type.Size(), size)
	}
	return field.Offset
}

func (f fields) expect(name string, size, at uintptr) {
	if got := f.offset(name, size); got != at && *f.err == nil {
		*f.err = fmt.Errorf("%v.%s is at %d, not %d", f.of, name, got, at)
	}
}

// inside steps into the struct that a field holds or points to.
func (f fields) inside(name string) fields {
	field, ok := f.lookup(name)
	if ok && field.Type.Kind() == reflect.Pointer {
		return fields{field.Type.Elem(), f.err}
	}
	return fields{field.Type, f.err}
}

func findLayout() (SwitchLayout, error) {
	const word = WordSize
	var err error
	types := runtimeTypes("*runtime.g", "*runtime.moduledata")
	if len(types) != 2 {
		return SwitchLayout{}, fmt.Errorf("the binary does not describe runtime.g and runtime.moduledata")
	}
	g, module := fields{types["*runtime.g"], &err}, fields{types["*runtime.moduledata"], &err}
	m, deferred, sched, slot := g.inside("m"), g.inside("_defer"), g.inside("sched"), g.inside("coroarg")

	g.expect("stack", 2*word, GStackLo)
	g.expect("stackguard0", word, GStackGuard)
	g.expect("_panic", word, GPanic)
	g.expect("_defer", word, GDefer)
	g.expect("m", word, GM)
	g.expect("sched", 6*word, GSP)
	g.expect("syscallsp", word, gSyscallSP)
	for name, at := range map[string]uintptr{"sp": GSP, "pc": GPC, "ctxt": GCtxt, "lr": GLR, "bp": GBP} {
		sched.expect(name, word, at-GSP)
	}
	slot.expect("gp", word, unsafe.Offsetof(coro{}.gp))
	slot.expect("mp", word, unsafe.Offsetof(coro{}.mp))
	slot.expect("lockedExt", 4, unsafe.Offsetof(coro{}.lockedExt))
	slot.expect("lockedInt", 4, unsafe.Offsetof(coro{}.lockedInt))

	o := &offset
	o.stackTop, o.coroArg, o.waitSince = g.offset("stktopsp", word), g.offset("coroarg", word), g.offset("waitsince", 8)
	o.asyncSafePoint, o.parkingOnChan = g.offset("asyncSafePoint", 1), g.offset("parkingOnChan", 1)
	o.labels, o.bubble = g.offset("labels", word), g.offset("bubble", word)
	o.panicOnFault, o.fipsIndicator = g.offset("paniconfault", 1), g.offset("fipsIndicator", 1)
	o.fipsBypass, o.ditWanted, o.secret = g.offset("fipsOnlyBypass", 1), g.offset("ditWanted", 1), g.offset("secret", 4)
	o.p, o.lockedInt, o.blocked = m.offset("p", word), m.offset("lockedInt", 4), m.offset("blocked", 1)
	o.deferOnHeap, o.deferSP = deferred.offset("heap", 1), deferred.offset("sp", word)
	o.deferFn, o.deferLink = deferred.offset("fn", word), deferred.offset("link", word)
	o.moduleRodata, o.moduleText = module.offset("rodata", word), module.offset("text", word)
	o.moduleNames, o.moduleFuncs = module.offset("funcnametab", 3*word), module.offset("ftab", 3*word)

	layout := SwitchLayout{
		Local:      g.offset("writebuf", 3*word) + word,
		Status:     g.offset("atomicstatus", 4),
		WaitReason: g.offset("waitreason", 1),
		LockedM:    g.offset("lockedm", word),
		CurG:       m.offset("curg", word),
		LockedG:    m.offset("lockedg", word),
		LockedExt:  m.offset("lockedExt", 4),
		CgoCalls:   m.offset("ncgo", 4),
	}
	return layout, err
}

// runtimeTypes returns what the named pointer types point to.
func runtimeTypes(names ...string) map[string]reflect.Type {
	found := map[string]reflect.Type{}
	sections, offsets := typelinks()
	for i, base := range sections {
		for _, off := range offsets[i] {
			var v any
			*(*unsafe.Pointer)(unsafe.Pointer(&v)) = unsafe.Add(base, off)
			t := reflect.TypeOf(v)
			if t.Kind() != reflect.Pointer {
				continue
			}
			for _, name := range names {
				if t.String() == name && t.Elem().PkgPath() == "runtime" {
					found[name] = t.Elem()
				}
			}
			if len(found) == len(names) {
				return found
			}
		}
	}
	return found
}
