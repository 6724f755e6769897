package thread

// Mounted reports whether t may be running at this moment. It is a hint, for
// deciding whether to spin.
func (t *Thread) Mounted() bool {
	return t.load()&(parked|ended) == 0 && (t.stack.Running() || t.Plain())
}

// Relabel adds flags, which are no signals, to the wait that t is parked in. It
// reports false if t is not parked.
func (t *Thread) Relabel(flags Wait) bool {
	for {
		s := t.load()
		if s&parked == 0 {
			return false
		}
		if flags == 0 || t.swap(s, s|uint32(flags)<<waitShift) {
			return true
		}
	}
}
