// WHAT=shares spends known shares of a thread's time in Go, in C, in Go called from C and in
// the allocator, and prints them. WHAT=calls makes 2,000 recursive calls on stacks that move.
// WHAT=turns calls C code that keeps no frame pointer. WHAT=nested does so with callbacks that
// call C in turn. WHAT=faults recovers from nil pointers.
// It imports little, as new releases compile the standard library on first use.
package main

/*
long thread_ns(void);
unsigned long c_entry(unsigned long x);
unsigned long c_calls_back(unsigned long x);
unsigned long c_breaks_chain(long ns, int polls);
unsigned long c_nests(long ns);
*/
import "C"

import (
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var sink uint64
var garbage []byte

func inlined(x uint64) uint64 {
	for i := 0; i < 600000; i++ { x = x*6364136223846793005 + 1 ^ x>>7 } // inlined's line
	return x
}

//go:noinline
func inGo() { sink += inlined(sink) }

//go:noinline
func longInC() { sink += uint64(C.c_entry(600000)) }

//go:noinline
func shortInC() { sink += uint64(C.c_entry(200000)) }

//export calledBack
func calledBack(x C.ulong) C.ulong { return C.ulong(inlined(uint64(x))) }

//go:noinline
func throughC() { sink += uint64(C.c_calls_back(1)) }

//go:noinline
func allocate() {
	for i := 0; i < 80; i++ {
		garbage = make([]byte, 100000)
	}
}

func shares() {
	runtime.LockOSThread()
	names := []string{"inGo", "longInC", "shortInC", "throughC", "allocate"}
	parts := []func(){inGo, longInC, shortInC, throughC, allocate}
	spent := make([]int64, len(parts))
	start := int64(C.thread_ns())
	now := start
	for now-start < 800e6 {
		for which, part := range parts {
			for i := 0; i < 20; i++ {
				part()
			}
			before := now
			now = int64(C.thread_ns())
			spent[which] += now - before
		}
	}
	for which, name := range names {
		println(name, 100*float64(spent[which])/float64(now-start))
	}
}

//go:noinline
func descend(depth int, fails bool) int {
	var room [512]byte
	room[depth] = 1
	if depth%8 == 0 {
		runtime.Gosched()
	}
	if depth > 1 {
		return descend(depth-1, fails) + int(room[7])
	}
	if fails {
		panic("on purpose")
	}
	syscall.Nanosleep(&syscall.Timespec{Nsec: 5e6}, nil)
	return 0
}

//go:noinline
func request(depth int, fails bool) {
	defer func() { recover() }()
	descend(depth, fails)
}

func calls() {
	done := make(chan bool)
	for i := 0; i < 20; i++ {
		go func() { request(100, false); done <- true }()
	}
	for i := 0; i < 20; i++ {
		<-done
	}
	request(3, true)
}

//go:noinline
func computing(ns int) { sink += uint64(C.c_breaks_chain(C.long(ns), 0)) }

//go:noinline
func polling(ns int) { sink += uint64(C.c_breaks_chain(C.long(ns), 1)) }

// Calls of one C function that each last TURN nanoseconds, from two callers whose frames are alike.
func turns() {
	text, _ := syscall.Getenv("TURN")
	ns, _ := strconv.Atoi(text)
	for spent := 0; spent < 1200e6; spent += 3 * ns {
		computing(2 * ns)
		polling(ns)
	}
}

//export pollsFromC
func pollsFromC(ns C.long) { polling(int(ns)) }

//go:noinline
func nested() {
	for i := 0; i < 150; i++ {
		sink += uint64(C.c_nests(2e6))
	}
}

//go:noinline
func fault(pointer *uint64) {
	defer func() { recover() }()
	sink += *pointer
}

func faults() {
	for i := 0; i < 100000; i++ {
		fault(nil)
	}
}

// The runtime's threads idle for longer than this one is blocked.
func naps() {
	runtime.LockOSThread()
	time.Sleep(600 * time.Millisecond)
	rest := syscall.NsecToTimespec(3e8)
	for syscall.Nanosleep(&rest, &rest) != nil {
	}
}

func main() {
	what, _ := syscall.Getenv("WHAT")
	map[string]func(){"shares": shares, "calls": calls, "turns": turns, "nested": nested, "faults": faults, "naps": naps}[what]()
}
