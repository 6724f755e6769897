package wnet

import (
	"errors"
	"net"
	"sync"

	"github.com/weft/weft/internal/thread"
)

// BufferSize is the most that one [ReadPooled] reads. It holds any UDP datagram.
const BufferSize = 64 << 10

var blocks = sync.Pool{New: func() any { return new([BufferSize]byte) }}

// A Buffer holds what [ReadPooled] read last, in memory from a pool. The zero value
// is empty. It must not be copied, or used by two threads at once.
type Buffer struct {
	_      [0]sync.Mutex // so that vet reports a copy
	block  *[BufferSize]byte
	length int
}

// Bytes returns the contents, which are valid until the next ReadPooled or Release.
func (b *Buffer) Bytes() []byte {
	if b.block == nil {
		return nil
	}
	return b.block[:b.length:b.length]
}

// Release empties b, and returns its memory to the pool. Without it the memory is
// collected with b.
func (b *Buffer) Release() {
	if b.block != nil {
		blocks.Put(b.block)
	}
	b.block, b.length = nil, 0
}

// A lender is a Buffer as a park.Lender.
type lender Buffer

func (l *lender) Lend() []byte {
	l.block = blocks.Get().(*[BufferSize]byte)
	return l.block[:]
}

func (l *lender) TakeBack() { (*Buffer)(l).Release() }

// ReadPooled releases b, and reads once from c into it. On this package's
// connections b takes memory only when there is something to read, so an idle
// connection holds none. On others, such as TLS, it is held through the wait.
//
// Either b has data or there is an error, except for an empty datagram.
func ReadPooled(c net.Conn, b *Buffer) error {
	for resumed := false; ; resumed = true {
		signals, err := readStep(c, b, resumed)
		if signals == 0 {
			return err
		}
		thread.Await(signals)
	}
}

// readStep does the work, so that the frame of an idle ReadPooled is small. See
// park.FD.ReadStep.
func readStep(c net.Conn, b *Buffer, resumed bool) (thread.Wait, error) {
	if !resumed {
		b.Release()
	}
	if own, ok := c.(interface {
		readStep(*Buffer, bool) (thread.Wait, error)
	}); ok {
		return own.readStep(b, resumed)
	}
	return 0, readForeign(c, b)
}

func readForeign(c net.Conn, b *Buffer) (err error) {
	if b.length, err = c.Read((*lender)(b).Lend()); b.length > 0 {
		return nil // a connection repeats its error
	}
	b.Release()
	return err
}

// WaitReadable waits until a Read of c would not block: there is data, the end or
// an error. It fails as Read does on a deadline, a Close or an interrupt. For a
// connection that is not this package's it returns [errors.ErrUnsupported].
func WaitReadable(c net.Conn) error {
	if own, ok := c.(interface{ WaitReadable() error }); ok {
		return own.WaitReadable()
	}
	return errors.ErrUnsupported
}

// WriteBuffers is v.WriteTo(c) with vectored writes, which package net keeps for its
// own connections. It removes from v what it writes.
func WriteBuffers(c net.Conn, v *net.Buffers) (int64, error) {
	if own, ok := c.(interface {
		writeBuffers(*net.Buffers) (int64, error)
	}); ok {
		return own.writeBuffers(v)
	}
	return v.WriteTo(c)
}
