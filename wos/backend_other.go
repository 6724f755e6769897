//go:build !unix

package wos

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

func backendOf(f *os.File, _ fs.FileMode) (backend, error) { return newDisk(f, -1), nil }

func waitFor(context.Context, uintptr, bool) error { return errors.ErrUnsupported }
