package gaussian

import (
	"math/rand/v2"

	"fastntk/ntkcore"
)

// Seed decides the rows that approximations work on. Each draw starts afresh from it.
type Seed uint64

// Source returns a new generator.
func (s Seed) Source() *rand.Rand { return rand.New(rand.NewPCG(uint64(s), 0)) }

// Order returns a random permutation of the numbers below n.
func (s Seed) Order(job *ntkcore.Job, n int) []int {
	order := job.Sequence(n)
	s.Source().Shuffle(n, func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}

// Sample returns at most size random rows.
func (o Observations) Sample(job *ntkcore.Job, size int, seed Seed) Observations {
	if size >= o.Len() {
		return o
	}
	scope := job.Scope()
	defer scope.Release()
	return o.Take(job, seed.Order(scope, o.Len())[:size])
}
