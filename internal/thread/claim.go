package thread

// Claim is Signal(Wakeup) for t's own driver, which is then to run t. It does
// nothing, and reports false, unless t is parked off its stack for that signal, in
// a wait that needs no more of its waker.
func (t *Thread) Claim() bool {
	const (
		waiting = parked | uint32(Wakeup)<<waitShift
		unusual = inPlace | watched | uint32(sampled)<<waitShift
	)
	s := t.load()
	return s&(waiting|unusual) == waiting && t.swap(s, s&^(parkBits|uint32(Wakeup)))
}
