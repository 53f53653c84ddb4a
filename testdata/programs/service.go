// Usage: service CPU_TIME PROFILE
// Does the work of a small web service, and writes a CPU profile of it.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"math/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime/pprof"
	"sort"
	"syscall"
	"time"
)

type order struct {
	ID    int
	Email string
	Items []string
	Price float64
}

var email = regexp.MustCompile(`^[a-z0-9.]+@([a-z]+\.)+[a-z]{2,}$`)
var page = template.Must(template.New("").Parse(
	`{{range .}}<tr><td>{{.ID}}<td>{{.Email}}<td>{{printf "%.2f" .Price}}{{end}}`))

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func serve(response http.ResponseWriter, request *http.Request) {
	var orders, valid []order
	must(json.NewDecoder(request.Body).Decode(&orders))
	for _, order := range orders {
		if email.MatchString(order.Email) {
			valid = append(valid, order)
		}
	}
	sort.Slice(valid, func(a, b int) bool { return valid[a].Price < valid[b].Price })
	hash := sha256.New()
	packed := gzip.NewWriter(io.MultiWriter(response, hash))
	must(page.Execute(packed, valid))
	must(packed.Close())
	response.Header().Set("ETag", fmt.Sprintf("%x", hash.Sum(nil)))
}

func request() *http.Request {
	orders := make([]order, 50+rand.Intn(200))
	for i := range orders {
		address := fmt.Sprintf("user%d@shop.example", rand.Intn(1000))
		orders[i] = order{rand.Int(), address, []string{"tea", "cup"}, rand.Float64() * 100}
	}
	body, err := json.Marshal(orders)
	must(err)
	return httptest.NewRequest("POST", "/orders", bytes.NewReader(body))
}

// Unlike the clock, this gives as many samples on a busy machine.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	duration, err := time.ParseDuration(os.Args[1])
	must(err)
	file, err := os.Create(os.Args[2])
	must(err)
	must(pprof.StartCPUProfile(file))
	for cpuTime() < duration {
		serve(httptest.NewRecorder(), request())
	}
	pprof.StopCPUProfile()
	must(file.Close())
}
