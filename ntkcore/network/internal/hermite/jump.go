package hermite

import "math"

const (
	brackets = 1199 // odd, so that 0 lies inside one
	// The search covers 6 deviations, but no more than this: far out, floats
	// are too coarse to tell a jump from a slope.
	farthestJump = 100
	// Each round cuts every bracket to a third, so all of them reach about 1e-12.
	coarseRounds = 18
	fineRounds   = 6
	// smallestJump is relative to the function's mean size. Smaller ones may be
	// rounding, as in a function that computes in single precision.
	smallestJump = 1e-3
)

// bracket is an interval, and the function's values at its ends.
type bracket struct {
	start, width    float64
	atStart, atStop float64
}

func (b bracket) rise() float64 { return b.atStop - b.atStart }

// findJump looks for a discontinuity within reach of inputs of this deviation.
// The rise across a shrinking bracket vanishes for a continuous function, however
// steep, and stays for a jump.
func (f Function) findJump(deviation float64) (place float64, found bool, err error) {
	search, meanSize, err := f.cover(min(6*deviation, farthestJump))
	if err != nil {
		return 0, false, err
	}
	if err := f.narrow(search, coarseRounds); err != nil {
		return 0, false, err
	}
	least := make([]float64, len(search))
	for i, b := range search {
		least[i] = max(math.Abs(b.rise())/2, smallestJump*meanSize)
	}
	if err := f.narrow(search, fineRounds); err != nil {
		return 0, false, err
	}
	for i, b := range search {
		if math.Abs(b.rise()) > least[i] && (!found || math.Abs(b.start) < math.Abs(place)) {
			place = b.start
			found = true
		}
	}
	// Adding 0 turns -0 into 0.
	return math.Round(place*1e6)/1e6 + 0, found, nil
}

// cover returns brackets from -reach to reach, and the mean of |φ| there.
func (f Function) cover(reach float64) (search []bracket, meanSize float64, err error) {
	width := 2 * reach / brackets
	edge := func(i int) float64 { return float64(i)*width - reach }
	points := make([]float64, brackets+1)
	for i := range points {
		points[i] = edge(i)
	}
	values := make([]float64, len(points))
	if err := f.evaluate(values, points); err != nil {
		return nil, 0, err
	}
	for i := range brackets {
		search = append(search, bracket{edge(i), width, values[i], values[i+1]})
		meanSize += math.Abs(values[i]) / brackets
	}
	return search, meanSize, nil
}

// narrow replaces each bracket, in each round, by one of its thirds.
func (f Function) narrow(search []bracket, rounds int) error {
	points := make([]float64, 2*len(search))
	values := make([]float64, len(points))
	for range rounds {
		for i, b := range search {
			points[2*i] = b.start + b.width/3
			points[2*i+1] = b.start + 2*b.width/3
		}
		if err := f.evaluate(values, points); err != nil {
			return err
		}
		for i, b := range search {
			search[i] = b.oddThird(values[2*i], values[2*i+1])
		}
	}
	return nil
}

// oddThird returns the third whose rise is least like the others', given the
// function's two inner values. The largest rise would miss a jump against the slope.
func (b bracket) oddThird(first, second float64) bracket {
	width := b.width / 3
	thirds := [...]bracket{
		{b.start, width, b.atStart, first},
		{b.start + width, width, first, second},
		{b.start + 2*width, width, second, b.atStop},
	}
	usual := b.rise() / 3
	odd := thirds[0]
	for _, third := range thirds[1:] {
		if math.Abs(third.rise()-usual) > math.Abs(odd.rise()-usual) {
			odd = third
		}
	}
	return odd
}
