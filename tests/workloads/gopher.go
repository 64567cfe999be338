// SPDX-License-Identifier: GPL-2.0-or-later
// Goes through each of the runtime's switches of stack, until it is ended.
package main

/*
void callback(void);
static __attribute__((noinline)) void c_spin(void) { for (volatile int i = 0; i < 100000; i++); }
static void c_work(void) { callback(); c_spin(); __asm__(""); }
*/
import "C"

var sink []byte

//go:noinline
func deepen(depth int) int {
	var frame [64]int
	frame[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return deepen(depth-1) + frame[3]
}

// It moves the goroutine's stack while C code is waiting.
//
//export callback
func callback() { deepen(200) }

//go:noinline
func callC() { C.c_work() }

func folded() { sink = make([]byte, 100000) }

//go:noinline
func allocate() { folded() }

func main() {
	done := make(chan bool)
	println("ready")
	for {
		go func() { callC(); done <- true }()
		<-done
		for i := 0; i < 10; i++ {
			allocate()
		}
	}
}
