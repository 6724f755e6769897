#include "go_asm.h"
#include "textflag.h"

// func Take(s *Snapshot)
TEXT ·Take(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	s+0(FP), AX
	LEAQ	s+0(FP), BX
	MOVQ	BX, Snapshot_SP(AX)
	MOVQ	BP, Snapshot_FP(AX)
	MOVQ	R14, Snapshot_G(AX)
	MOVQ	X15, Snapshot_Zero(AX)
	RET

// func Scramble()
TEXT ·Scramble(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	$0x0badbadbadbadbad, AX
	MOVQ	AX, BX
	MOVQ	AX, CX
	MOVQ	AX, DX
	MOVQ	AX, SI
	MOVQ	AX, DI
	MOVQ	AX, R8
	MOVQ	AX, R9
	MOVQ	AX, R10
	MOVQ	AX, R11
	MOVQ	AX, R12
	MOVQ	AX, R13
	MOVQ	AX, R15
	MOVQ	AX, X0
	MOVQ	AX, X1
	MOVQ	AX, X2
	MOVQ	AX, X3
	MOVQ	AX, X4
	MOVQ	AX, X5
	MOVQ	AX, X6
	MOVQ	AX, X7
	MOVQ	AX, X8
	MOVQ	AX, X9
	MOVQ	AX, X10
	MOVQ	AX, X11
	MOVQ	AX, X12
	MOVQ	AX, X13
	MOVQ	AX, X14
	RET
