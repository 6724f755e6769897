// Package task runs functions concurrently, each on a virtual thread of its own.
//
// A [Scope] is structured concurrency: its subtasks cannot outlive the block that
// opened it. By default the first failure cancels the rest.
//
//	s := task.Open(ctx, task.Timeout(time.Second))
//	defer s.Close()
//	user := task.Fork(s, findUser)
//	s.Go(recordVisit)
//	if err := s.Join(); err != nil {
//		return err
//	}
//	u, _ := user.Result()
//
// Cancelling ends the subtasks' context and interrupts their threads, so it reaches
// code that watches a context as well as code that just sleeps or reads. Scopes that
// subtasks open form a tree, down which cancellation and scoped values flow. A
// [Joiner] sets another policy, such as taking the first success.
//
// An [Executor] is for tasks that do outlive their caller. [Submit] returns a
// [Future], which any thread can wait for or cancel.
//
// Everything here also works from a plain goroutine, such as an HTTP handler's.
package task
