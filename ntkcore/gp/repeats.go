package gp

import (
	"errors"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Merge turns equal rows into one, with the sum of their weights and the mean of
// their targets, in the order of their first copies. It also returns where each row went.
//
// The posterior stays the same. Where the targets differ, their scatter is kept as
// evidence of the noise. Where they all agree, they count as one observation, or
// they would prove that there is no noise.
func Merge(job *ntkcore.Job, x ntkcore.Data, y Matrix, weights []float64) (merged Observations, places []int, err error) {
	n := x.Len()
	if err := errors.Join(checkShape("the targets", y, n, y.Cols), fault.CheckSize("the weights", weights, n, 1)); err != nil {
		return Observations{}, nil, err
	}
	firsts, places := distinctRows(job, x)
	merged = Observations{
		X:       x,
		Y:       takeRows(job, y, firsts),
		Weights: job.Floats(len(firsts)),
		Copies:  job.Floats(len(firsts)),
		Scatter: job.Floats(len(firsts)),
	}
	if len(firsts) < n {
		merged.X = x.Take(job, firsts)
	}
	// A running mean stays exact, and the scatter zero, while the targets agree.
	for i, place := range places {
		before := merged.Weights[place]
		merged.Weights[place] += weights[i]
		if i == firsts[place] {
			continue
		}
		merged.Copies[place]++
		share := weights[i] / merged.Weights[place]
		means := rowOf(merged.Y, place)
		for target, value := range rowOf(y, i) {
			offset := value - means[target]
			means[target] += share * offset
			merged.Scatter[place] += before * share * offset * offset
		}
	}
	for place, scatter := range merged.Scatter {
		if scatter == 0 {
			merged.Copies[place] = 0
		}
	}
	return merged, places, nil
}

// distinctRows returns the rows that are first copies, and each row's place among those.
func distinctRows(job *ntkcore.Job, x ntkcore.Data) (firsts, places []int) {
	firsts, places = job.Ints(x.Len())[:0], job.Ints(x.Len())
	job = job.Scope()
	defer job.Release()
	// A map would live on Go's heap. Each slot holds a place plus 1, or 0 if it is free.
	slots := job.Ints(2 << bits.Len(uint(x.Len())))
	own, other := nonzeros{scratch: x.Scratch()}, nonzeros{scratch: x.Scratch()}
	for i := range x.Len() {
		own.read(x, i)
		slot := int(own.hash() % uint64(len(slots)))
		for ; slots[slot] != 0; slot = (slot + 1) % len(slots) {
			if other.read(x, firsts[slots[slot]-1]); slices.Equal(own.words, other.words) {
				break
			}
		}
		if slots[slot] == 0 {
			firsts = append(firsts, i)
			slots[slot] = len(firsts)
		}
		places[i] = slots[slot] - 1
	}
	return firsts, places
}

// nonzeros spells a row as its columns and values that are not zero, so that
// neither the sign of a zero nor its being stored makes a difference.
type nonzeros struct {
	scratch []float64
	words   []uint64
}

func (z *nonzeros) read(x ntkcore.Data, i int) {
	z.words = z.words[:0]
	values, columns := x.Row(i, z.scratch)
	for at, value := range values {
		column := int64(at)
		if x.IsSparse() {
			column = columns[at]
		}
		if value != 0 {
			z.words = append(z.words, uint64(column), math.Float64bits(value))
		}
	}
}

func (z *nonzeros) hash() (sum uint64) {
	const golden = 0x9e3779b97f4a7c15
	for _, word := range z.words {
		high, low := bits.Mul64(sum^word^golden, golden)
		sum = high ^ low
	}
	return sum
}

// scatter is what the copies of some rows say of the noise alone.
type scatter struct {
	count   float64 // how many numbers
	squares float64 // their weighted sum of squares
}

func (o Observations) scatter() scatter {
	return scatter{floats.Sum(o.Copies) * float64(o.Y.Cols), floats.Sum(o.Scatter)}
}

// per returns the scatter for a noise that belongs to this weight instead of 1.
func (s scatter) per(weight float64) scatter { return scatter{s.count, s.squares / weight} }

func (s scatter) logLikelihood(noise float64) float64 {
	if s.count == 0 || noise == 0 {
		return 0
	}
	return -(s.squares/noise + s.count*math.Log(2*math.Pi*noise)) / 2
}

// slope returns the derivative of logLikelihood.
func (s scatter) slope(noise float64) float64 { return (s.squares/noise - s.count) / (2 * noise) }

// Originals are some observations as they were before Merge.
type Originals struct {
	Places  []int // where Merge put them
	Y       Matrix
	Weights []float64
}

// LeaveOneOut predicts each of the originals from all other observations, its own
// copies included. Copies that all agree count as one observation, and stay out together.
func LeaveOneOut(job *ntkcore.Job, posterior Posterior, originals Originals, out Prediction) error {
	if posterior == nil {
		return errNilPosterior
	}
	prior, data := posterior.model()
	count := len(originals.Places)
	err := errors.Join(
		checkShape("the targets", originals.Y, count, data.Y.Cols),
		fault.CheckSize("the weights", originals.Weights, count, 1),
		checkShape("the means", out.Means, count, data.Y.Cols),
		fault.CheckSize("the variances", out.Variances, count, 1),
		checkPositions(originals.Places, data.Len()),
	)
	if err != nil {
		return err
	}
	job = job.Scope()
	defer job.Release()
	distinct := sortedDistinct(job, originals.Places)
	without := Prediction{newMatrix(job, len(distinct), data.Y.Cols), job.Floats(len(distinct))}
	if err := posterior.withoutOwnRow(job, distinct, without); err != nil {
		return err
	}
	for i, place := range originals.Places {
		at, _ := slices.BinarySearch(distinct, place)
		means, variance := rowOf(out.Means, i), without.Variances[at]
		copy(means, rowOf(without.Means, at))
		out.Variances[i] = variance
		own := originals.Weights[i]
		rest := data.Weights[place] - own
		if data.Copies[place] == 0 || rest <= 1e-9*own {
			continue
		}
		variance = max(variance, 1e-300)
		gain := variance / (variance + prior.Noise/rest)
		for target, merged := range rowOf(data.Y, place) {
			others := (data.Weights[place]*merged - own*rowOf(originals.Y, i)[target]) / rest
			means[target] += gain * (others - means[target])
		}
		out.Variances[i] *= 1 - gain
	}
	return nil
}

func sortedDistinct(job *ntkcore.Job, positions []int) []int {
	distinct := job.Ints(len(positions))
	copy(distinct, positions)
	slices.Sort(distinct)
	return slices.Compact(distinct)
}

func checkPositions(positions []int, n int) error {
	for _, position := range positions {
		if position < 0 || position >= n {
			return fault.Invalid("there is no row %d among %d", position, n)
		}
	}
	return nil
}
