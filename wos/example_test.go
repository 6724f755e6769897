package wos_test

import (
	"fmt"
	"io"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/wos"
)

func ExamplePipe() {
	r, w, err := wos.Pipe()
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	weft.Go(func() {
		defer w.Close()
		w.WriteString("through the kernel")
	})
	text, err := io.ReadAll(r)
	fmt.Println(string(text), err)
	// Output: through the kernel <nil>
}
