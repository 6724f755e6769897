//go:build linux && (amd64 || arm64) && !go1.28 && !race && !msan && !asan && !goexperiment.cgocheck2

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

// The routines are those of switch_amd64.s. A suspended goroutine is:
//
//	       | caller's locals  |
//	       | our argument     |
//	RSP -> | caller's LR      | <- sched.sp     sched.pc is our LR
//	       | caller's old R29 | <- sched.bp
//
// Registers, in every routine:
//
//	g, then R3  the running goroutine, "from"   R2   the one to resume, "to"
//	R11  from's Context                         R1   a Handle
//	R10  goruntime.Layout                       R9   the OS thread's m
//	R7   the address of from's status           R8   that of to's
//
// Memory is weakly ordered, so to's scan bit is always taken, which acquires what
// its last holder wrote, and stores that another thread acts on are releases.

// CONTEXT loads R10, and R11, which is zero if from has none.
#define CONTEXT \
	MOVD	·layout(SB), R10 \
	MOVD	const_atLocal(R10), R5 \
	MOVD	(g)(R5), R11

// TIES loads from's goruntime.Ties into R6.
#define TIES \
	MOVD	const_gM(g), R9 \
	MOVD	const_atCgoCalls(R10), R5 \
	MOVWU	(R9)(R5), R6 \
	MOVD	const_atLockedExt(R10), R5 \
	MOVWU	(R9)(R5), R5 \
	ORR	R6<<32, R5, R6

// SWAPW changes the word at addr from old to new, or goes to fail. It uses the
// LSE instruction where the CPU has it.
#define SWAPW(addr, old, new, exclusive, swapped, fail) \
	MOVW	$old, R12 \
	MOVW	$new, R13 \
	MOVBU	·hasLSE(SB), R5 \
	CBZ	R5, exclusive \
	MOVD	R12, R5 \
	CASALW	R5, (addr), R13 \
	CMPW	R12, R5 \
	BNE	fail \
	B	swapped \
exclusive: \
	LDAXRW	(addr), R5 \
	CMPW	R12, R5 \
	BNE	fail \
	STLXRW	R13, (addr), R5 \
	CBNZ	R5, exclusive \
swapped:

// SAVE_CALLER has from resume by returning to our caller.
#define SAVE_CALLER \
	MOVD	R4, const_gSP(R3) \
	MOVD	LR, const_gPC(R3) \
	MOVD	ZR, const_gLR(R3) \
	MOVD	R29, const_gBP(R3)

// SAVE_ENTRY has from resume by calling the function at R14, on an empty stack.
#define SAVE_ENTRY \
	MOVD	const_gStackHi(R3), R4 \
	MOVD	·Outermost+const_atSP(SB), R5 \
	MOVD	·Outermost+const_atPC(SB), R6 \
	ADD	R5, R4 \
	MOVD	R4, const_gSP(R3) \
	MOVD	R14, const_gPC(R3) \
	MOVD	R6, const_gLR(R3) \
	SUB	$8, R4 \
	MOVD	R4, const_gBP(R3)

// TRANSFER makes to the running goroutine and leaves its pc in R6, or changes
// nothing and goes to the label slow.
#define TRANSFER(SAVE) \
	MOVD	RSP, R4 \
	MOVD	const_gStackGuard(g), R5 \
	CMP	R5, R4 \
	BLS	slow /* asked to stop */ \
	MOVD	const_atTracing(R10), R5 \
	MOVD	const_atProfiling(R10), R6 \
	MOVBU	(R5), R5 \
	MOVBU	(R6), R6 \
	ORR	R6, R5 \
	CBNZ	R5, slow \
	MOVD	g, R3 \
	SAVE \
	MOVD	const_atWaitReason(R10), R5 \
	MOVD	$const_reasonCoroutine, R6 \
	MOVB	R6, (R3)(R5) \
	MOVD	const_atStatus(R10), R5 \
	ADD	R5, R3, R7 \
	ADD	R5, R2, R8 \
	SWAPW(R8, const_statusWaiting, const_statusScanning, takeTo, tookTo, slow) \
	SWAPW(R7, const_statusRunning, const_statusWaiting, stopFrom, stoppedFrom, giveBack) \
	MOVD	const_gM(R3), R9 \
	MOVD	R9, const_gM(R2) \
	MOVD	const_atCurG(R10), R5 \
	MOVD	R2, (R9)(R5) \
	MOVD	R2, g \
	BL	runtime·save_g(SB) /* cgo keeps g in thread-local storage too; uses R0 and R27 */ \
	MOVD	ZR, const_gM(R3) \
	MOVD	const_atLockedM(R10), R5 \
	MOVD	(R3)(R5), R6 \
	CBZ	R6, unlocked \
	MOVD	ZR, (R3)(R5) /* hand the thread lock on */ \
	MOVD	R9, (R2)(R5) \
	MOVD	const_atLockedG(R10), R5 \
	MOVD	R2, (R9)(R5) \
unlocked: \
	MOVD	const_gPC(R2), R6 \
	MOVD	const_gBP(R2), R29 \
	MOVD	const_gLR(R2), LR \
	MOVD	const_gSP(R2), R4 \
	MOVD	R4, RSP \
	MOVW	$const_statusRunning, R12 \
	STLRW	R12, (R8)

// GIVE_BACK is TRANSFER's cold part. It falls through to slow.
#define GIVE_BACK \
giveBack: \
	MOVW	$const_statusWaiting, R12 \
	STLRW	R12, (R8) \
slow:

#define LEAVE(SAVE) \
	MOVD	Context_Parent(R11), R2 \
	MOVD	Context_G(R2), R2 \
	TRANSFER(SAVE) \
	MOVW	$const_Suspended, R12 \
	STLRW	R12, (R1) /* Handle.State: publishes from to other threads */ \
	B	(R6) \
	GIVE_BACK

// func Here() *Context
TEXT ·Here(SB), NOSPLIT|NOFRAME, $0-8
	CONTEXT
	CBZ	R11, uncached
	MOVD	R11, ret+0(FP)
	RET
uncached:
	B	·hereSlowly(SB)

// func Resume(h *Handle)
TEXT ·Resume(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	h+0(FP), R1
	CBZ	R1, unclaimed
	CONTEXT
	CBZ	R11, unclaimed
	SWAPW(R1, const_Suspended, const_Running, claim, claimed, unclaimed)
	B	·Enter(SB)
unclaimed:
	B	·claimThenEnter(SB)

// func claimThenEnter(h *Handle)
TEXT ·claimThenEnter(SB), 0, $16-8
	NO_LOCAL_POINTERS
	MOVD	h+0(FP), R1
	MOVD	R1, 8(RSP)
	BL	·claimSlowly(SB)
	MOVBU	16(RSP), R1
	CBZ	R1, done
	RET	·Enter(SB)
done:
	RET

// func Enter(h *Handle)
TEXT ·Enter(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	h+0(FP), R1
	CONTEXT
	MOVD	Handle_Context(R1), R2
	MOVD	R11, Context_Parent(R2)
	TIES
	MOVD	R6, Context_Ties(R2)
	MOVD	Context_G(R2), R2
	TRANSFER(SAVE_CALLER)
	B	(R6)
	GIVE_BACK
	B	·enterSlowly(SB)

// func Suspend(scope unsafe.Pointer)
TEXT ·Suspend(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	scope+0(FP), R2
	CONTEXT
	CBZ	R11, slow
	MOVD	Context_Scope(R11), R5
	CMP	R5, R2
	BNE	slow
	MOVD	Context_Handle(R11), R1
	MOVWU	Handle_Pins(R1), R5
	CBNZ	R5, slow
	TIES
	MOVD	Context_Ties(R11), R5
	CMP	R5, R6
	BHI	slow
	LEAVE(SAVE_CALLER)
	B	·suspendSlowly(SB)

// func Leave(entry uintptr)
TEXT ·Leave(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	entry+0(FP), R14
	CONTEXT
	MOVD	Context_Handle(R11), R1
	LEAVE(SAVE_ENTRY)
	B	·leaveSlowly(SB)

// func Switch(to goruntime.G)
TEXT ·Switch(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	to+0(FP), R2
	MOVD	·layout(SB), R10
	TRANSFER(SAVE_CALLER)
	RET	(R6)
	GIVE_BACK
	B	·switchSlowly(SB)

// func SwitchForGood(to goruntime.G, entry uintptr)
TEXT ·SwitchForGood(SB), NOSPLIT|NOFRAME, $0-16
	MOVD	to+0(FP), R2
	MOVD	entry+8(FP), R14
	MOVD	·layout(SB), R10
	TRANSFER(SAVE_ENTRY)
	B	(R6)
	GIVE_BACK
	B	·switchSlowly(SB)
