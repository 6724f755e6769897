package shard

// Replace puts next, which is not nil, in the place of old, unless that has left.
func (c *Cell[T]) Replace(old, next *T) bool { return c.member.CompareAndSwap(old, next) }
