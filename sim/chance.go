package sim

import "math/bits"

// A chance is a SplitMix64 generator. It is written out so that no Go release can
// change what a seed means.
type chance uint64

func (c *chance) next() uint64 {
	*c += 0x9e3779b97f4a7c15
	z := uint64(*c)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (c *chance) below(n uint64) uint64 {
	high, _ := bits.Mul64(c.next(), n)
	return high
}

// happens reports true with the probability p.
func (c *chance) happens(p float64) bool { return p > 0 && c.next()>>11 < uint64(p*(1<<53)) }

// A fingerprint is a running hash of what has happened.
type fingerprint uint64

func (f *fingerprint) add(event uint64) {
	*f = fingerprint(bits.RotateLeft64((uint64(*f)^event)*0x9e3779b97f4a7c15, 29) + 1)
}

// A journal holds the fingerprint after each step of a run, for a replay to check.
type journal struct {
	steps     []uint32
	replaying bool
}

// agrees records the step, or compares it with the record.
func (j *journal) agrees(step int, f fingerprint) bool {
	if !j.replaying {
		j.steps = append(j.steps, uint32(f))
		return true
	}
	return step <= len(j.steps) && j.steps[step-1] == uint32(f)
}
