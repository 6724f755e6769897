// Troubled is a small shop with four planted faults, to try the diagnostics on:
//
//	go run ./examples/troubled &
//	go run ./cmd/weft locks      # a deadlock, and a chain that is blocked behind it
//	go run ./cmd/weft leaks      # threads that pile up
//	go run ./cmd/weft record -for 3s -o shop.jsonl
//	go run ./cmd/weft report shop.jsonl   # a pin, a contended lock and a hot function
//	go run ./cmd/weft console    # all of them
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

type shop struct {
	stock, ledger, reports wsync.Monitor
	catalogue              wsync.Mutex
	bothHold               *wsync.Barrier
	receipts               *wsync.Chan[[32]byte]
}

func main() {
	sessions := flag.Int("sessions", 2000, "idle threads to keep, as a real service would")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	endpoint, err := diag.Listen()
	if err != nil {
		log.Fatal(err)
	}
	defer endpoint.Close()

	s := &shop{bothHold: wsync.NewBarrier(3, nil), receipts: wsync.NewChan[[32]byte](0)}
	named := weft.Virtual().Name
	named("checkout").Start(s.checkout)
	named("refund").Start(s.refund)
	s.bothHold.Wait()
	named("audit").Start(s.audit)
	for range 12 {
		named("monthly-report").Start(s.monthlyReport)
	}
	named("label-printer").Start(printLabels)
	named("front-door").Start(s.acceptOrders)
	idle := task.NewExecutor(task.Name("sessions"))
	for range *sessions {
		task.Submit(idle, awaitCustomer)
	}
	fmt.Println("open for business, as process", os.Getpid())
	<-ctx.Done()
}

// The deadlock: checkout and refund take the same two monitors in opposite orders.
func (s *shop) checkout() {
	s.stock.Do(func() {
		s.bothHold.Wait()
		s.ledger.Do(func() {})
	})
}

func (s *shop) refund() {
	s.ledger.Do(func() {
		s.bothHold.Wait()
		s.stock.Do(func() {})
	})
}

// The blocked chain: audit waits behind the deadlock, and the reports behind audit.
func (s *shop) audit() {
	s.reports.Do(func() { s.ledger.Do(func() {}) })
}

func (s *shop) monthlyReport() {
	for {
		weft.Sleep(50 * time.Millisecond)
		s.reports.Do(func() {})
	}
}

// The pin: a thread sleeps while it is tied to its OS thread.
func printLabels() {
	for {
		cgopin.Do(func() { weft.Sleep(60 * time.Millisecond) })
		weft.Sleep(150 * time.Millisecond)
	}
}

func (s *shop) acceptOrders() {
	orders := task.NewExecutor(task.Name("orders"))
	for n := 0; ; n++ {
		weft.Sleep(rand.N(12 * time.Millisecond))
		pprof.Do(context.Background(), pprof.Labels("order", fmt.Sprint(n)), func(context.Context) {
			task.Submit(orders, s.fillOrder)
		})
	}
}

// The leak: nobody receives the receipts, so each order leaves a thread behind.
func (s *shop) fillOrder(ctx context.Context) (receipt [32]byte, err error) {
	scope := task.Open(ctx, task.Name("quote"))
	defer scope.Close()
	scope.Go(s.lookUpPrice)
	scope.Go(askCourier)
	if err := scope.Join(); err != nil {
		return receipt, err
	}
	receipt = sign()
	weft.Go(func() { s.receipts.Send(receipt) })
	return receipt, nil
}

func (s *shop) lookUpPrice(context.Context) error {
	s.catalogue.Lock()
	defer s.catalogue.Unlock()
	return weft.Sleep(2 * time.Millisecond)
}

func askCourier(context.Context) error {
	return weft.Sleep(20*time.Millisecond + rand.N(40*time.Millisecond))
}

func sign() (digest [32]byte) {
	for range 8000 {
		digest = sha256.Sum256(digest[:])
	}
	return digest
}

func awaitCustomer(context.Context) (struct{}, error) { return struct{}{}, weft.Sleep(24 * time.Hour) }
