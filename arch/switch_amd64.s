//go:build linux && (amd64 || arm64) && !go1.28 && !race && !msan && !asan && !goexperiment.cgocheck2

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

// Go has no callee-saved registers, so a suspended goroutine is three words:
//
//	      | caller's frame | <- sched.bp
//	      | our argument   | <- sched.sp
//	SP -> | return address |    sched.pc
//
// Registers, in every routine:
//
//	R14  the running goroutine, "from"     DI   the one to resume, "to"
//	R10  from's Context                    SI   a Handle
//	R12  goruntime.Layout                  CX   thread-local storage
//	R8   the offset of a g's status        R9   the OS thread's m
//	X15  zero, as Go left it

#define BEGIN \
	MOVQ	TLS, CX \
	MOVQ	0(CX)(TLS*1), R14 \
	MOVQ	·layout(SB), R12

// CONTEXT loads R10, which is zero if from has none.
#define CONTEXT \
	MOVQ	const_atLocal(R12), AX \
	MOVQ	(R14)(AX*1), R10

// TIES loads from's goruntime.Ties into DX.
#define TIES \
	MOVQ	const_gM(R14), R9 \
	MOVQ	const_atCgoCalls(R12), AX \
	MOVL	(R9)(AX*1), DX \
	MOVQ	const_atLockedExt(R12), AX \
	MOVL	(R9)(AX*1), AX \
	SHLQ	$32, DX \
	ORQ	AX, DX

// SAVE_CALLER has from resume by returning to our caller.
#define SAVE_CALLER \
	MOVQ	(SP), AX \
	LEAQ	8(SP), BX \
	MOVQ	AX, const_gPC(R14) \
	MOVQ	BX, const_gSP(R14) \
	MOVQ	BP, const_gBP(R14)

// SAVE_ENTRY has from resume by calling the function at DX, on an empty stack.
#define SAVE_ENTRY \
	MOVQ	const_gStackHi(R14), BX \
	ADDQ	·Outermost+const_atSP(SB), BX \
	SUBQ	$8, BX /* the return address into runtime.goexit is still there */ \
	MOVQ	DX, const_gPC(R14) \
	MOVQ	BX, const_gSP(R14) \
	MOVQ	$0, const_gBP(R14)

// TRANSFER makes to the running goroutine and leaves its pc in BX, or changes
// nothing and goes to the label slow. Assembly is never preempted, so no
// collection, trace or profile starts in here. Order matters:
//   - to.m is set before the thread's g, which signal handlers follow;
//   - to.m is set before to is running, as suspendG follows a running g's m.
#define TRANSFER(SAVE) \
	CMPQ	SP, const_gStackGuard(R14) \
	JLS	slow /* asked to stop */ \
	MOVQ	const_atTracing(R12), AX \
	MOVQ	const_atProfiling(R12), BX \
	MOVBLZX	(AX), AX \
	ORB	(BX), AX \
	JNZ	slow \
	SAVE \
	MOVQ	const_atWaitReason(R12), AX \
	MOVB	$const_reasonCoroutine, (R14)(AX*1) \
	MOVQ	const_atStatus(R12), R8 \
	MOVQ	const_atMarking(R12), AX \
	CMPB	(AX), $0 \
	JNE	marking \
	MOVL	$const_statusWaiting, (R14)(R8*1) \
stopped: \
	MOVQ	const_gM(R14), R9 \
	MOVQ	R9, const_gM(DI) \
	MOVQ	const_atCurG(R12), AX \
	MOVQ	DI, (R9)(AX*1) \
	MOVQ	DI, 0(CX)(TLS*1) \
	MOVQ	$0, const_gM(R14) \
	MOVQ	const_atLockedM(R12), AX \
	CMPQ	(R14)(AX*1), $0 \
	JEQ	unlocked \
	MOVQ	$0, (R14)(AX*1) /* hand the thread lock on */ \
	MOVQ	R9, (DI)(AX*1) \
	MOVQ	const_atLockedG(R12), AX \
	MOVQ	DI, (R9)(AX*1) \
unlocked: \
	MOVQ	const_gPC(DI), BX \
	MOVQ	const_gBP(DI), BP \
	MOVQ	const_gSP(DI), SP \
	MOVL	$const_statusRunning, (DI)(R8*1) \
	MOVQ	DI, R14

// MARKING is TRANSFER's cold part: the collector may hold either scan bit. It
// falls through to slow.
#define MARKING \
marking: \
	MOVL	$const_statusWaiting, AX \
	MOVL	$const_statusScanning, BX \
	LOCK; CMPXCHGL BX, (DI)(R8*1) \
	JNE	slow \
	MOVL	$const_statusRunning, AX \
	MOVL	$const_statusWaiting, BX \
	LOCK; CMPXCHGL BX, (R14)(R8*1) \
	JEQ	stopped \
	MOVL	BX, (DI)(R8*1) \
slow:

#define ENTER \
	MOVQ	Handle_Context(SI), R11 \
	MOVQ	R10, Context_Parent(R11) \
	TIES \
	MOVQ	DX, Context_Ties(R11) \
	MOVQ	Context_G(R11), DI \
	TRANSFER(SAVE_CALLER) \
	JMP	BX \
	MARKING \
	JMP	·enterSlowly(SB)

// LEAVE's last store publishes from to other threads.
#define LEAVE(SAVE) \
	MOVQ	Context_Parent(R10), DI \
	MOVQ	Context_G(DI), DI \
	TRANSFER(SAVE) \
	MOVL	$const_Suspended, Handle_State(SI) \
	JMP	BX \
	MARKING

// func Here() *Context
TEXT ·Here(SB), NOSPLIT|NOFRAME, $0-8
	BEGIN
	CONTEXT
	TESTQ	R10, R10
	JZ	uncached
	MOVQ	R10, ret+0(FP)
	RET
uncached:
	JMP	·hereSlowly(SB)

// func Resume(h *Handle)
TEXT ·Resume(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	h+0(FP), SI
	TESTQ	SI, SI // a fault in here could not be unwound
	JZ	unclaimed
	BEGIN
	CONTEXT
	TESTQ	R10, R10
	JZ	unclaimed
	MOVL	$const_Suspended, AX
	CMPL	AX, Handle_State(SI)
	JNE	unclaimed
	MOVL	$const_Running, BX
	LOCK; CMPXCHGL BX, Handle_State(SI)
	JNE	unclaimed
	ENTER
unclaimed:
	JMP	·claimThenEnter(SB)

// func claimThenEnter(h *Handle)
TEXT ·claimThenEnter(SB), 0, $16-8
	NO_LOCAL_POINTERS
	MOVQ	h+0(FP), AX
	MOVQ	AX, (SP)
	CALL	·claimSlowly(SB)
	CMPB	8(SP), $0
	JEQ	done
	RET	·Enter(SB)
done:
	RET

// func Enter(h *Handle)
TEXT ·Enter(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	h+0(FP), SI
	BEGIN
	CONTEXT
	ENTER

// func Suspend(scope unsafe.Pointer)
TEXT ·Suspend(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	scope+0(FP), DI
	BEGIN
	CONTEXT
	TESTQ	R10, R10
	JZ	slow
	CMPQ	DI, Context_Scope(R10)
	JNE	slow
	MOVQ	Context_Handle(R10), SI
	CMPL	Handle_Pins(SI), $0
	JNE	slow
	TIES
	CMPQ	DX, Context_Ties(R10)
	JHI	slow
	LEAVE(SAVE_CALLER)
	JMP	·suspendSlowly(SB)

// func Leave(entry uintptr)
TEXT ·Leave(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	entry+0(FP), DX
	BEGIN
	CONTEXT
	MOVQ	Context_Handle(R10), SI
	LEAVE(SAVE_ENTRY)
	JMP	·leaveSlowly(SB)

// ARRIVE goes to BX. It returns to a goroutine that was suspended in a call. It jumps
// to one at its entry, which leaves our return address on the CPU's predictor for
// when that switches back.
#define ARRIVE \
	TESTQ	BP, BP \
	JZ	fresh \
	SUBQ	$8, SP \
	MOVQ	BX, (SP) \
	RET \
fresh: \
	JMP	BX

// func Switch(to goruntime.G)
TEXT ·Switch(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	to+0(FP), DI
	BEGIN
	TRANSFER(SAVE_CALLER)
	ARRIVE
	MARKING
	JMP	·switchSlowly(SB)

// func SwitchForGood(to goruntime.G, entry uintptr)
//
// Our own return address would stay on the predictor, and put every return that to
// makes out of step. One mispredicted return takes it off.
TEXT ·SwitchForGood(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ	to+0(FP), DI
	MOVQ	entry+8(FP), DX
	BEGIN
	TRANSFER(SAVE_ENTRY)
	LEAQ	arrive<>(SB), AX
	SUBQ	$8, SP
	MOVQ	AX, (SP)
	RET
	MARKING
	JMP	·switchSlowly(SB)

TEXT arrive<>(SB), NOSPLIT|NOFRAME, $0
	ARRIVE
