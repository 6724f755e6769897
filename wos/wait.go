package wos

import "context"

// WaitReadable waits until a read of any descriptor, such as an eventfd or a C
// library's socket, would not block. It gives up when ctx ends or the caller is
// interrupted. It leaves the descriptor's mode alone, and keeps its file open until
// it returns. It is not supported on Windows.
func WaitReadable(ctx context.Context, fd uintptr) error { return waitFor(ctx, fd, false) }

// WaitWritable is WaitReadable for a write.
func WaitWritable(ctx context.Context, fd uintptr) error { return waitFor(ctx, fd, true) }
