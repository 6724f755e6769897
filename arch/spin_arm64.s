#include "textflag.h"

// func Spin(n int)
TEXT ·Spin(SB), NOSPLIT, $0-8
	MOVD	n+0(FP), R0
again:
	ISB	$15 // YIELD takes no time on most cores
	SUBS	$1, R0
	BGT	again
	RET
