package wos

import (
	"io/fs"
	"os"
)

// blocking is the backend that works for any file: package os, on a goroutine.
type blocking struct{ *os.File }

func (b blocking) Read(p []byte) (int, error) {
	return offload(func() (int, error) { return b.File.Read(p) })
}

func (b blocking) Write(p []byte) (int, error) {
	return offload(func() (int, error) { return b.File.Write(p) })
}

func (b blocking) ReadAt(p []byte, offset int64) (int, error) {
	return offload(func() (int, error) { return b.File.ReadAt(p, offset) })
}

func (b blocking) WriteAt(p []byte, offset int64) (int, error) {
	return offload(func() (int, error) { return b.File.WriteAt(p, offset) })
}

func (b blocking) Stat() (fs.FileInfo, error) { return briefly(b.File.Stat) }

func (b blocking) Sync() error {
	_, err := offload(func() (int, error) { return 0, b.File.Sync() })
	return err
}

func (b blocking) Truncate(size int64) error {
	_, err := briefly(func() (int, error) { return 0, b.File.Truncate(size) })
	return err
}

func (b blocking) Close() error {
	_, err := briefly(func() (int, error) { return 0, b.File.Close() })
	return err
}
