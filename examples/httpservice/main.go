// Httpservice runs an ordinary http.Handler on virtual threads. Each request forks
// a thread for each lookup, under one deadline.
//
//	go run ./examples/httpservice
//	curl 'localhost:8080/quote?item=wool'
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wnet/whttp"
)

func main() {
	address := flag.String("listen", "localhost:8080", "the `address` to listen on")
	flag.Parse()
	l, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", l.Addr())
	server := &http.Server{Handler: whttp.Handler(routes(time.Second)), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.Serve(l))
}

func routes(timeout time.Duration) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /quote", func(w http.ResponseWriter, r *http.Request) {
		item := r.FormValue("item")
		if item == "" {
			http.Error(w, "want ?item=name", http.StatusBadRequest)
			return
		}
		scope := task.Open(r.Context(), task.Timeout(timeout))
		defer scope.Close()
		price, stock := task.Fork(scope, lookUp(100*len(item))), task.Fork(scope, lookUp(len(item)))
		if err := scope.Join(); err != nil {
			http.Error(w, err.Error(), http.StatusGatewayTimeout)
			return
		}
		q := quote{Item: item}
		q.Cents, _ = price.Result()
		q.Stock, _ = stock.Result()
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(q)
	})
	return mux
}

type quote struct {
	Item  string `json:"item"`
	Cents int    `json:"cents"`
	Stock int    `json:"stock"`
}

// lookUp stands in for a call to another service.
func lookUp(answer int) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) { return answer, weft.SleepContext(ctx, 20*time.Millisecond) }
}
