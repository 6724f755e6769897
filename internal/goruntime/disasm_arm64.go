package goruntime

import (
	"encoding/binary"

	"golang.org/x/arch/arm64/arm64asm"
)

// globalReads finds each ADRP that is followed by a load at an unsigned offset
// from its page. arm64asm keeps a load's offset private, so that is decoded here.
func globalReads(entry uintptr, code []byte) (reads []globalRead) {
	const loadStoreMask, loadStoreUnsigned = 0x3f000000, 0x39000000
	for at := 0; at+8 <= len(code); at += 4 {
		page, err := arm64asm.Decode(code[at:])
		if err != nil || page.Op != arm64asm.ADRP {
			continue
		}
		access := binary.LittleEndian.Uint32(code[at+4:])
		if isStore := access>>22&3 == 0; access&loadStoreMask != loadStoreUnsigned || isStore {
			continue
		}
		pc, width := entry+uintptr(at), uintptr(1)<<(access>>30)
		base := pc&^0xfff + uintptr(page.Args[1].(arm64asm.PCRel))
		reads = append(reads, globalRead{pc, base + uintptr(access>>10&0xfff)*width, width})
	}
	return reads
}
