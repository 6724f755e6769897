package console_test

import (
	"log"
	"net/http"

	"github.com/weft/weft/diag/console"
)

func ExampleListen() {
	server, err := console.Listen("127.0.0.1:7070", console.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	log.Print("the console is at ", server.URL())
}

func ExampleNew() {
	c, err := console.New(console.Options{})
	if err != nil {
		log.Fatal(err)
	}
	admin := http.NewServeMux()
	admin.Handle("/weft/", http.StripPrefix("/weft", c))
	log.Print("the console is at http://127.0.0.1:6060/weft/#token=", c.Token())
	log.Fatal(http.ListenAndServe("127.0.0.1:6060", admin))
}
