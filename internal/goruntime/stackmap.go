package goruntime

import (
	"strings"
	"unsafe"
)

// Mirrors of the runtime's structs of the same names.
type (
	stkframe struct {
		fn                                  funcInfo
		pc, continpc, _, sp, fp, varp, argp uintptr
	}
	bitvector struct {
		n    int32
		bits *byte
	}
	stackObjectRecord struct {
		off, size, ptrBytes int32
		maskOff             uint32
	}
)

// A Frame is a function's activation, stopped at the return address PC.
type Frame struct {
	PC, SP, CallerSP uintptr
	Locals, Args     uintptr // the address just above the locals, and that of the first argument
}

// A StackMap lists a frame's pointers, as offsets from its SP.
type StackMap struct {
	Pointers []uint32
	Objects  []StackObject // in address order
}

// A StackObject is a variable whose address is taken. Its pointers are live only
// if something live points at it.
type StackObject struct {
	Off, Size uint32
	Pointers  []uint32
}

// StackMap returns the compiler's map of f, which holds for every frame stopped
// at f.PC. It fails for frames that have no such map: reflect's stubs, whose maps
// depend on their contents, and the seam with C.
func (f Frame) StackMap() (StackMap, bool) {
	fn := findfunc(f.PC)
	if fn.fn == nil {
		return StackMap{}, false
	}
	name := funcAt(f.PC).Name()
	if name == "reflect.makeFuncStub" || name == "reflect.methodValueCall" ||
		strings.HasPrefix(name, "runtime.cgocall") || strings.HasPrefix(name, "runtime.debugCall") {
		return StackMap{}, false
	}
	locals, args, objects := getStackMap(&stkframe{
		fn: fn, pc: f.PC, continpc: f.PC, sp: f.SP, fp: f.CallerSP, varp: f.Locals, argp: f.Args,
	}, false)
	m := StackMap{Pointers: append(locals.offsets(f.Locals-WordSize*uintptr(locals.n)-f.SP), args.offsets(f.Args-f.SP)...)}
	rodata := *(*uintptr)(unsafe.Add(fn.module, offset.moduleRodata))
	for _, o := range objects {
		base := f.Locals
		if o.off >= 0 {
			base = f.Args
		}
		off := base + uintptr(o.off) - f.SP
		if base+uintptr(o.off) < f.SP {
			continue // its part of the frame does not exist yet
		}
		mask := bitvector{o.ptrBytes / int32(WordSize), At[byte](rodata + uintptr(o.maskOff))}
		m.Objects = append(m.Objects, StackObject{uint32(off), uint32(o.size), mask.offsets(off)})
	}
	return m, true
}

func (v bitvector) offsets(base uintptr) (set []uint32) {
	for i := range uintptr(v.n) {
		if *(*byte)(unsafe.Add(unsafe.Pointer(v.bits), i/8))>>(i%8)&1 != 0 {
			set = append(set, uint32(base+WordSize*i))
		}
	}
	return set
}
