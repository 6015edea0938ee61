package gp

import (
	"math/rand/v2"
	"slices"

	"fastntk/ntkcore"
)

// Sampler draws the rows that approximations work on. Each call must give what
// a fresh generator of one seed would, whatever was drawn before.
type Sampler interface {
	// Sample fills rows with distinct numbers below n.
	Sample(n int, rows []int) error
	// Shuffle fills order with a permutation, and terms with distinct, increasing
	// numbers below its length.
	Shuffle(order, terms []int) error
}

// Seed is the Sampler of Go's own generator.
type Seed uint64

func (s Seed) source() *rand.Rand { return rand.New(rand.NewPCG(uint64(s), 0)) }

// Sample implements [Sampler].
func (s Seed) Sample(n int, rows []int) error {
	copy(rows, s.source().Perm(n))
	return nil
}

// Shuffle implements [Sampler].
func (s Seed) Shuffle(order, terms []int) error {
	source := s.source()
	copy(order, source.Perm(len(order)))
	copy(terms, source.Perm(len(order)))
	slices.Sort(terms)
	return nil
}

func orSeed(sampler Sampler) Sampler {
	if sampler == nil {
		return Seed(0)
	}
	return sampler
}

// sample returns at most size random rows.
func (o Observations) sample(job *ntkcore.Job, size int, sampler Sampler) (Observations, error) {
	if size >= o.Len() {
		return o, nil
	}
	rows := job.Ints(size)
	if err := orSeed(sampler).Sample(o.Len(), rows); err != nil {
		return Observations{}, err
	}
	if err := checkPositions(rows, o.Len()); err != nil {
		return Observations{}, err
	}
	return o.take(job, rows), nil
}

func shuffle(job *ntkcore.Job, n, count int, sampler Sampler) (order, terms []int, err error) {
	order, terms = job.Ints(n), job.Ints(count)
	if err := orSeed(sampler).Shuffle(order, terms); err != nil {
		return nil, nil, err
	}
	if err := checkPositions(order, n); err != nil {
		return nil, nil, err
	}
	return order, terms, checkPositions(terms, n)
}
