package park

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestRingLayouts(t *testing.T) {
	got := [...]uintptr{unsafe.Sizeof(ringParams{}), unsafe.Sizeof(submission{}), unsafe.Offsetof(submission{}.token), unsafe.Sizeof(completion{})}
	if want := [...]uintptr{120, 64, 32, 16}; got != want {
		t.Errorf("got %v, and the kernel has %v", got, want)
	}
}

func TestFullRingLosesNothing(t *testing.T) {
	var r ring
	if err := r.open(2, 4); err != nil {
		t.Skip(err)
	}
	defer r.close()
	const count = 100
	for i := range token(count) {
		if !r.push(&submission{token: i}) {
			t.Fatal("refused request ", i)
		}
	}
	for next := token(0); next < count; {
		if c, ok := r.pop(); ok {
			if c.token != next {
				t.Fatalf("got %d, want %d", c.token, next)
			}
			next++
		} else if !r.needsEnter() {
			t.Fatalf("only %d completed", next)
		} else {
			r.enter()
		}
	}
}

func TestStaleTokenFindsNothing(t *testing.T) {
	if PollerKind() == kindGo {
		t.Skip("Go's poller has no tokens")
	}
	open := func(fd int) *FD {
		d := new(FD)
		if err := d.Init(fd, File); err != nil {
			t.Fatal(err)
		}
		return d
	}
	const number = 700
	unix.Dup3(2, number, 0)
	old := open(number)
	stale := old.token(Reading)
	old.Close()
	unix.Dup3(2, number, 0)
	d := open(number)
	defer d.Close()
	if stale.lookUp() != nil || d.token(Writing).lookUp() != d {
		t.Error("a token found the wrong descriptor")
	}
}
