// Writes each of Go's profiles twice, as text (NAME.txt) and as a pprof (NAME.pb.gz).
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var kept [][]byte

//go:noinline
func fill() {
	for i := 0; i < 400; i++ {
		kept = append(kept, make([]byte, 100000))
	}
}

//go:noinline
func wait(started *sync.WaitGroup, never chan int) {
	started.Done()
	<-never
}

//go:noinline
func pause() { <-time.After(5 * time.Millisecond) }

func main() {
	runtime.SetBlockProfileRate(1)
	fill()
	var started sync.WaitGroup
	for i := 0; i < 3; i++ {
		started.Add(1)
		go wait(&started, make(chan int))
	}
	started.Wait()
	pause()
	runtime.GC()
	runtime.GC()
	for _, name := range []string{"heap", "goroutine", "block"} {
		for debug, extension := range []string{".pb.gz", ".txt"} {
			file, _ := os.Create(name + extension)
			pprof.Lookup(name).WriteTo(file, debug)
			file.Close()
		}
	}
}
