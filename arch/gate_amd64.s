//go:build linux && !go1.28 && !race && !msan && !asan && !goexperiment.cgocheck2

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

// Gates are called as Go closures: DX is the Gate, R14 is g, and arguments and
// results are in registers, which pass through untouched. R12 and R13 are scratch.
// They build their frames by hand, so as to leave by a jump:
//
//	      | return address             |
//	BP -> | caller's BP                |
//	      | the Gate                   | the one pointer in the stack map
//	SP -> | the helper's spill area,   |
//	      | or the switch's argument   |

#define FRAME (8 + 8*const_gateWords)
#define GATE -8(BP)

DATA oneLocalPointer<>+0(SB)/4, $1 // one bitmap,
DATA oneLocalPointer<>+4(SB)/4, $1 // of one bit,
DATA oneLocalPointer<>+8(SB)/1, $1 // which is set
GLOBL oneLocalPointer<>(SB), RODATA|NOPTR, $12

#define OPEN \
	FUNCDATA $FUNCDATA_LocalsPointerMaps, oneLocalPointer<>(SB) \
	PUSHQ	BP \
	MOVQ	SP, BP \
	ADJSP	$FRAME \
	MOVQ	DX, GATE

#define CLOSE \
	ADJSP	$-FRAME \
	POPQ	BP \
	POPQ	R12 \
	JMP	R12

#define UNLESS_SHUT \
	MOVQ	Gate_shut(DX), R12 \
	CMPB	(R12), $0 \
	JNE	shut

#define SWITCH(routine) \
	MOVQ	Gate_target(DX), R12 \
	MOVQ	R12, (SP) \
	CALL	routine(SB) \
	MOVQ	GATE, DX

#define CALL_HELPER \
	MOVQ	Gate_helper(DX), DX \
	MOVQ	(DX), R12 \
	CALL	R12

TEXT resumeGate<>(SB), NOSPLIT|NOFRAME|NEEDCTXT, $0-0
	OPEN
	UNLESS_SHUT
	SWITCH(·Resume)
shut:
	CALL_HELPER
	CLOSE

TEXT suspendGate<>(SB), NOSPLIT|NOFRAME|NEEDCTXT, $0-0
	OPEN
	UNLESS_SHUT
	CALL_HELPER
	MOVQ	GATE, DX
	SWITCH(·Suspend)
shut:
	MOVQ	Gate_shut(DX), R12
	MOVBLZX	(R12), AX
	XORL	$1, AX
	CLOSE

// func gateAddresses() (resume, suspend uintptr)
TEXT ·gateAddresses(SB), NOSPLIT, $0-16
	LEAQ	resumeGate<>(SB), AX
	LEAQ	suspendGate<>(SB), BX
	MOVQ	AX, resume+0(FP)
	MOVQ	BX, suspend+8(FP)
	RET
