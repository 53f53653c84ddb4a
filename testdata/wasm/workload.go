// Writes a web server's log as JSON, parses it in another goroutine, and sorts and prints a summary.
package main

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"sort"
	"strconv"
)

type request struct {
	Client, Path string
	Bytes        int
	Seconds      float64
}

func write(random *rand.Rand, lines chan<- []byte) {
	areas := []string{"users", "orders", "images", "search", "api/v2/items"}
	for i := 0; i < 4000; i++ {
		line, _ := json.Marshal(request{
			Client:  fmt.Sprintf("10.0.%d.%d", random.Intn(256), random.Intn(256)),
			Path:    fmt.Sprintf("/%s/%d", areas[random.Intn(5)], random.Intn(300)),
			Bytes:   random.Intn(90000),
			Seconds: float64(random.Intn(3000)) / 1000,
		})
		lines <- line
	}
	close(lines)
}

func summarize(lines <-chan []byte) {
	pages := map[string][]request{}
	var paths []string
	for line := range lines {
		var each request
		if err := json.Unmarshal(line, &each); err != nil {
			panic(err)
		}
		if pages[each.Path] == nil {
			paths = append(paths, each.Path)
		}
		pages[each.Path] = append(pages[each.Path], each)
	}
	sort.SliceStable(paths, func(i, j int) bool { return len(pages[paths[i]]) > len(pages[paths[j]]) })
	fmt.Println(paths[0], len(pages[paths[0]]))
}

func main() {
	random := rand.New(rand.NewSource(1))
	for rounds, _ := strconv.Atoi(os.Args[1]); rounds > 0; rounds-- {
		lines := make(chan []byte, 64)
		go write(random, lines)
		summarize(lines)
	}
}
