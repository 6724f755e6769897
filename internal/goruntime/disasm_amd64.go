package goruntime

import "golang.org/x/arch/x86/x86asm"

// globalReads finds the operands that are addressed relative to the instruction.
func globalReads(entry uintptr, code []byte) (reads []globalRead) {
	for pc := entry; len(code) > 0; {
		inst, err := x86asm.Decode(code, 64)
		if err != nil {
			break
		}
		next := pc + uintptr(inst.Len)
		for _, arg := range inst.Args {
			if mem, ok := arg.(x86asm.Mem); ok && mem.Base == x86asm.RIP && inst.Op != x86asm.LEA {
				reads = append(reads, globalRead{pc, next + uintptr(int32(mem.Disp)), uintptr(inst.MemBytes)})
			}
		}
		pc, code = next, code[inst.Len:]
	}
	return reads
}
