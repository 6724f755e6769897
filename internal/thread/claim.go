package thread

// Claim is Signal(Wakeup) for t's own driver, which is then to run t. It does
// nothing, and reports false, unless t is parked off its stack for that signal.
func (t *Thread) Claim() bool {
	const waiting = parked | uint32(Wakeup)<<waitShift
	s := t.load()
	return s&(waiting|inPlace) == waiting && t.swap(s, s&^(parked|waitBits|uint32(Wakeup)))
}
