// Spends some tens of milliseconds in a method.
package main

type mixer struct{ value uint64 }

//go:noinline
func (m *mixer) churn() {
	for i := uint64(0); i < 50000000; i++ {
		m.value = m.value*33 ^ i
	}
}

func main() {
	new(mixer).churn()
}
