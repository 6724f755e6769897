package wsync

import (
	"reflect"
	"unsafe"
)

// A nativeOperation is a send or a receive on a Go channel of any type.
type nativeOperation interface {
	// try does it if it need not wait.
	try(value unsafe.Pointer) error
	reflected(value unsafe.Pointer) reflect.SelectCase
	// complete follows a reflect.Select that chose it.
	complete(value unsafe.Pointer, received reflect.Value, ok bool) error
}

// GoRecv is [Chan.RecvCase] for a Go channel. A Select that has to wait for one
// costs microseconds: prefer [Done] to a context's channel, and [After] or a
// [Ticker] to package time's.
func GoRecv[T any](ch <-chan T, v *T) Case {
	if ch == nil {
		return Case{}
	}
	return Case{kind: nativeCase, on: nativeRecv[T](ch), value: unsafe.Pointer(v)}
}

// GoSend is [Chan.SendCase] for a Go channel. If that is closed Select returns [ErrClosed].
func GoSend[T any](ch chan<- T, v *T) Case {
	if v == nil {
		panic("wsync: GoSend needs a value")
	}
	if ch == nil {
		return Case{}
	}
	return Case{kind: nativeCase, on: nativeSend[T](ch), value: unsafe.Pointer(v)}
}

type nativeRecv[T any] <-chan T

func (ch nativeRecv[T]) try(value unsafe.Pointer) error {
	select {
	case v, ok := <-ch:
		return store((*T)(value), v, ok)
	default:
		return ErrWouldBlock
	}
}

func (ch nativeRecv[T]) reflected(unsafe.Pointer) reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ch)}
}

func (nativeRecv[T]) complete(value unsafe.Pointer, received reflect.Value, ok bool) error {
	v, _ := reflect.TypeAssert[T](received) // a nil interface fails, and is the zero T
	return store((*T)(value), v, ok)
}

func store[T any](to *T, v T, ok bool) error {
	if to != nil {
		*to = v
	}
	if !ok {
		return ErrClosed
	}
	return nil
}

type nativeSend[T any] chan<- T

func (ch nativeSend[T]) try(value unsafe.Pointer) (err error) {
	defer func() {
		if recover() != nil {
			err = ErrClosed
		}
	}()
	select {
	case ch <- *(*T)(value):
		return nil
	default:
		return ErrWouldBlock
	}
}

func (ch nativeSend[T]) reflected(value unsafe.Pointer) reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectSend, Chan: reflect.ValueOf(ch), Send: reflect.ValueOf((*T)(value)).Elem()}
}

func (nativeSend[T]) complete(unsafe.Pointer, reflect.Value, bool) error { return nil }
