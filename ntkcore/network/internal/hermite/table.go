package hermite

import (
	"math"
	"sync"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

const (
	// LeastDeviation stands for all smaller ones in a Table.
	LeastDeviation = 0x1p-17
	// Spare is how many coefficients a Series has beyond its terms, for their derivatives.
	Spare = 2

	octaveNodes = 16 // which interpolate to about 1e-11
	tableOrders = mostTerms + extraOrders
	tableWidth  = (tableOrders + simd.Pair) / simd.Pair * simd.Pair
)

// Table holds a Function's coefficients as polynomials in the deviation, one for each octave. It serves where
// rows are too many to integrate at each, grows on demand, and is safe for concurrent use.
type Table struct {
	Function Function

	lock    sync.Mutex
	octaves [][]float64 // from LeastDeviation up; a row for each node, as [Series.At] writes one
	known   map[float64]Series
}

// Series is a Table's coefficients, with enough terms for variances up to its Reach.
type Series struct {
	Reach    float64
	Terms    int // of those that do not vanish, which are Step orders apart
	Step     int
	Accuracy Accuracy

	octaves [][]float64
}

// ReachOf rounds a variance up to one of a few, so that sets of rows share their series.
func ReachOf(variance float64) float64 { return math.Exp2((math.Floor(4*math.Log2(variance)) + 1) / 4) }

// Upto returns the series with this reach, which is at least 1. It calls the function on the job's goroutine.
func (t *Table) Upto(job *ntkcore.Job, reach float64) (Series, error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if series, found := t.known[reach]; found {
		return series, nil
	}
	orders, accuracy, err := t.Function.Truncate(job, []float64{reach / 16, reach})
	if err != nil {
		return Series{}, err
	}
	for math.Ldexp(LeastDeviation, len(t.octaves)) < math.Sqrt(reach) {
		octave, err := t.Function.tabulate(job, math.Ldexp(LeastDeviation, len(t.octaves)))
		if err != nil {
			return Series{}, err
		}
		t.octaves = append(t.octaves, octave)
	}
	step := t.Function.Step()
	if t.known == nil {
		t.known = map[float64]Series{}
	}
	t.known[reach] = Series{reach, min(tile.Count(orders, step), (tableOrders-1)/step-Spare), step, accuracy, t.octaves}
	return t.known[reach], nil
}

// octavePoints are Chebyshev's points between 1 and 2, and their weights in the barycentric formula.
var octavePoints, octaveWeights = func() (points, weights [octaveNodes]float64) {
	for k := range points {
		sine, cosine := math.Sincos(math.Pi * (float64(k) + 0.5) / octaveNodes)
		points[k], weights[k] = 1.5+cosine/2, float64(1-2*(k%2))*sine
	}
	return points, weights
}()

// tabulate returns the octave that starts at this deviation.
func (f Function) tabulate(job *ntkcore.Job, least float64) ([]float64, error) {
	job = job.Scope()
	defer job.Release()
	deviations := make([]float64, octaveNodes)
	for node, point := range octavePoints {
		deviations[node] = least * point
	}
	found, err := f.integrate(job, deviations, tableOrders+1)
	if err != nil {
		return nil, err
	}
	octave := make([]float64, octaveNodes*tableWidth)
	for node, deviation := range deviations {
		row := octave[node*tableWidth:]
		if !f.Odd {
			row[0] = found.order(0)[node]
		}
		for k := 0; k+1 < tableOrders; k += f.Step() {
			row[1+k/f.Step()] = math.Sqrt(float64(k+1)) * found.order(k + 1)[node] / deviation
		}
	}
	return octave, nil
}

// Room is the length of the array that [Series.At] needs.
const Room = tableWidth

// At returns E[φ] and then the coefficients of φ′ that do not vanish, times a factor, for a deviation from
// LeastDeviation up to the root of Reach.
func (s Series) At(be *simd.Backend, room *[Room]float64, deviation, factor float64) []float64 {
	_, exponent := math.Frexp(deviation / LeastDeviation)
	octave := min(exponent, len(s.octaves)) - 1
	point := math.Ldexp(deviation/LeastDeviation, -octave)

	var offsets [octaveNodes]int
	var shares [octaveNodes]float64
	total := 0.0
	for node := range shares {
		distance := point - octavePoints[node]
		if distance == 0 {
			distance = 1e-100
		}
		offsets[node], shares[node] = node*tableWidth, octaveWeights[node]/distance
		total += shares[node]
	}
	for node := range shares {
		shares[node] *= factor / total
	}
	count := 1 + s.Terms + Spare
	layout := simd.PairLayout{Step: simd.Pair, Apart: simd.Cell}
	be.Lanes(simd.Precision{}).Gather(room[:tile.Pad(count, simd.Pair)], s.octaves[octave], layout, offsets[:], shares[:])
	return room[:count]
}
