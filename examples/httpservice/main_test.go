package main

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/weft/weft/wnet/whttp"
)

func TestQuote(t *testing.T) {
	get := func(target string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		whttp.Handler(routes(time.Hour)).ServeHTTP(w, httptest.NewRequest("GET", target, nil))
		return w
	}
	if got, want := get("/quote?item=wool").Body.String(), `{"item":"wool","cents":400,"stock":4}`+"\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := get("/quote").Code; got != http.StatusBadRequest {
		t.Errorf("without an item the status is %d", got)
	}
}
