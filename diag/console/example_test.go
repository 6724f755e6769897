package console_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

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

// The page sends the token with each request for data.
func ExampleConsole_Token() {
	c, err := console.New(console.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, token := range []string{"a guess", c.Token()} {
		request, reply := httptest.NewRequest("GET", "http://localhost/api/status", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		c.ServeHTTP(reply, request)
		fmt.Println(http.StatusText(reply.Code))
	}
	// Output:
	// Unauthorized
	// OK
}
