#include "textflag.h"

// func Spin(n int)
TEXT ·Spin(SB), NOSPLIT, $0-8
	MOVQ	n+0(FP), AX
again:
	PAUSE
	DECQ	AX
	JG	again
	RET
