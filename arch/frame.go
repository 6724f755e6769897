package arch

import (
	"runtime"

	"github.com/weft/weft/internal/goruntime"
)

const word = goruntime.WordSize

// linkRegister tells the two frame layouts apart:
//
//	amd64                               arm64
//	| arguments      | <- caller's SP   | arguments   |
//	| return address |                  | caller's LR | <- caller's SP
//	| caller's BP    | <- BP            | its old R29 | <- caller's BP
//	| locals         |                  | locals      |
//	| callee's args  | <- SP            | LR          | <- SP
//	                                    | caller's BP | <- BP
const linkRegister = runtime.GOARCH == "arm64"

// Bottom returns the lowest address in use on a stack suspended at sp.
func Bottom(sp uintptr) uintptr {
	if linkRegister {
		return sp - word
	}
	return sp
}

// Unwind returns the registers of the caller of the frame that r is stopped in.
func Unwind(r goruntime.Registers) goruntime.Registers {
	bp := *goruntime.At[uintptr](r.BP)
	if linkRegister {
		return goruntime.Registers{SP: bp + word, PC: *goruntime.At[uintptr](r.SP), BP: bp}
	}
	return goruntime.Registers{SP: r.BP + 2*word, PC: *goruntime.At[uintptr](r.BP + word), BP: bp}
}

// Frame describes the frame that r is stopped in.
func Frame(r goruntime.Registers, callerSP uintptr) goruntime.Frame {
	f := goruntime.Frame{PC: r.PC, SP: r.SP, CallerSP: callerSP, Locals: callerSP - 2*word, Args: callerSP}
	if linkRegister {
		f.Locals, f.Args = callerSP-word, callerSP+word
	}
	return f
}

// Outermost is where every goroutine's first function is called from. Its PC is in
// runtime.goexit, and its SP and BP are relative to the stack's end.
var Outermost goruntime.Registers

// LearnOutermost sets Outermost from a goroutine that has not run.
func LearnOutermost(g goruntime.G) {
	r := g.Registers()
	if linkRegister {
		r = goruntime.Registers{SP: r.SP, PC: r.LR, BP: r.SP - word}
	} else {
		r = goruntime.Registers{SP: r.SP + word, PC: *goruntime.At[uintptr](r.SP)}
	}
	Outermost = r.Moved(-g.Bounds().Hi)
}

// Call returns the registers with which code stopped at r resumes by calling the
// function at pc. It may write the word below r.SP.
func Call(r goruntime.Registers, pc uintptr) goruntime.Registers {
	if linkRegister {
		r.LR = r.PC
	} else {
		r.SP -= word
		*goruntime.At[uintptr](r.SP) = r.PC
	}
	r.PC = pc
	return r
}
