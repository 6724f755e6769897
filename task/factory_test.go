package task_test

import (
	"context"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/task"
)

// wrapping returns a factory whose threads hand their function to wrap.
func wrapping(wrap func(fn func())) task.Option {
	quiet := weft.Virtual().OnPanic(func(*weft.Thread, *weft.PanicError) {})
	return task.Factory(func(fn func()) *weft.Thread { return quiet.Unstarted(func() { wrap(fn) }) })
}

func TestTaskThatItsThreadNeverRunsFails(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		for _, factory := range []task.Option{wrapping(func(func()) {}), wrapping(func(func()) { panic(errBoom) })} {
			e := task.NewExecutor(factory)
			_, err := task.InvokeAny(background, e, returns(1), returns(2))
			is(t, err, task.ErrExited)
			_, err = task.Submit(e, returns(1)).Get()
			is(t, err, task.ErrExited)
			e.Close()

			for _, limit := range []int{1, 5} {
				s := task.Open(background, factory, task.Limit(limit))
				task.Fork(s, returns(1))
				s.Go(func(context.Context) error { return nil })
				is(t, s.Join(), task.ErrExited)
				s.Close()
			}
		}
	})
}

func TestTaskRunsOnceHoweverOftenItsThreadCallsIt(t *testing.T) {
	s, runs := task.Open(background, wrapping(func(fn func()) { fn(); fn() })), 0
	defer s.Close()
	s.Go(func(context.Context) error { runs++; return nil })
	is(t, s.Join(), nil)
	equal(t, runs, 1)
}

func TestMisuseIsNamed(t *testing.T) {
	testkit.Panics(t, "nil Option", func() { task.Open(background, nil) })
	testkit.Panics(t, "not made by Submit", func() { new(task.Future[int]).Cancel(true) })
	testkit.Panics(t, "not made by Submit", func() { new(task.Future[int]).State() })
	equal(t, task.State(9).String(), "State(9)")
}
