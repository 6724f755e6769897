// Carriers shows 1, 2 and 20 virtual threads sharing carriers. Each thread works and
// sleeps three times, and notes where it ran. Try it with WEFT=carriers=1.
package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/weft/weft"
)

func main() {
	fmt.Println("engine:", weft.Engine())
	for _, n := range []int{1, 2, 20} {
		fmt.Printf("\n%d at once:\n", n)
		builder := weft.Virtual().Numbered("thread-", 1)
		threads, ranOn := make([]*weft.Thread, n), make([][]string, n)
		for i := range threads {
			threads[i] = builder.Start(func() {
				for range 3 {
					_, carrier, _ := strings.Cut(weft.Current().String(), "@")
					ranOn[i] = append(ranOn[i], carrier)
					for began := time.Now(); time.Since(began) < 200*time.Microsecond; {
					}
					weft.Sleep(time.Millisecond)
				}
			})
		}
		for i, t := range threads {
			t.Join()
			fmt.Printf("  %-10s %v\n", t.Name(), ranOn[i])
		}
	}
}
