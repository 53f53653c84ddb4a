// Allocations and calls of known shapes. The tests find each line by the mark at its end.
package main

import "runtime"

var kept []byte

//go:noinline
func direct() {
	kept = make([]byte, 41) // @direct
}

func folded() {
	kept = make([]byte, 50) // @folded
}

//go:noinline
func holder() {
	folded() // @holder
}

//go:noinline
func inner() {
	kept = make([]byte, 100) // @inner
}

//go:noinline
func outer() {
	inner() // @outer
}

// Is suspended between its allocations.
//
//go:noinline
func take_turns() {
	for i := 0; i < 5; i++ {
		runtime.Gosched()
		kept = make([]byte, 333) // @take_turns
	}
}

//go:noinline
func worker(done chan bool) {
	take_turns() // @worker
	done <- true
}

// Outgrows its stack several times, and keeps the collector busy.
//
//go:noinline
func descend(depth int) byte {
	var frame [4000]byte
	if depth > 0 {
		kept = make([]byte, 400000)
		frame[depth] = descend(depth - 1)
	}
	return frame[depth/2]
}

func main() {
	direct() // @main-direct
	holder() // @main-holder
	outer()  // @main-outer
	done := make(chan bool)
	for i := 0; i < 3; i++ {
		go worker(done) // @main-worker
	}
	for i := 0; i < 3; i++ {
		<-done
	}
	descend(20)
}
