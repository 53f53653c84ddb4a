// Profiles itself into the file that it is given. Its hot call is to a function that is too large
// for Go to inline without a profile.
package main

import (
	"os"
	"runtime/pprof"
	"syscall"
)

var state uint64 = 1

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	x = (x ^ x>>31) * 0x9e3779b97f4a7c15
	x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>26) * 0x94d049bb133111eb
	x = (x ^ x>>25) * 0x9e3779b97f4a7c15
	x = (x ^ x>>24) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>23) * 0x94d049bb133111eb
	x = (x ^ x>>22) * 0x9e3779b97f4a7c15
	x = (x ^ x>>21) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>20) * 0x94d049bb133111eb
	return x + 1
}

func main() {
	file, err := os.Create(os.Args[1])
	if err != nil || pprof.StartCPUProfile(file) != nil {
		os.Exit(1)
	}
	defer pprof.StopCPUProfile()
	for usage := new(syscall.Rusage); usage.Utime.Nano() < 300e6; syscall.Getrusage(0, usage) {
		for i := 0; i < 1000000; i++ {
			state = mix(state)
		}
	}
}
