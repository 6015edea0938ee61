package plan

import "fastntk/ntkcore/internal/fault"

// FeatureSize is that of a process on features.
type FeatureSize struct {
	// Linear is the most features that come from views as they are.
	Linear int
	// Landmarks is the most rows that stand for all other parts of the kernel. Up to so many rows, the exact
	// process is no larger. Just beyond, nearly all are landmarks, so the two hardly differ.
	Landmarks int
	// Tested is the most rows whose leave-one-out predictions tune the noise, and calibrate.
	Tested int
}

const (
	// MostTested is the largest [FeatureSize.Tested].
	MostTested = 2000
	// PilotRows is the most rows on which an exact process tunes the prior for one on features.
	PilotRows = 1000
)

// Encoded is the rows of some items.
type Encoded struct {
	Rows    int
	Width   int // the numbers that a row takes in memory
	Linear  int // those of them that are features already
	Targets int
}

const mostFeatures = 8192

func (e Encoded) landmarks() int { return min(max(mostFeatures-e.Linear, 2048), 4096) }

// exact returns the bytes of an exact fit to this many of the rows.
func (e Encoded) exact(rows int) Budget {
	return Doubles(rows * (4*rows + 1000 + 4*e.Width + 12*e.Targets))
}

// AllowsExact reports whether the rows are few enough for an exact process, or too few for any other.
func (b Budget) AllowsExact(e Encoded) bool {
	return e.Rows <= fewestLandmarks || e.Rows <= e.landmarks() && e.exact(e.Rows) <= b
}

const fewestLandmarks = 100

// ForFeatures returns the largest size within the budget.
func (b Budget) ForFeatures(e Encoded) (FeatureSize, error) {
	const steps = 64
	sizeAt := func(step int) FeatureSize {
		return FeatureSize{min(e.Linear, mostFeatures*step/steps), max(e.landmarks()*step/steps, fewestLandmarks), max(MostTested*step/steps, 200)}
	}
	need := func(step int) Budget {
		size := sizeAt(step)
		features := size.Linear + size.Landmarks
		streamed := Doubles(features*(features+size.Tested+3*e.Targets+1500) + size.Landmarks*(size.Landmarks+3*e.Width))
		return max(streamed, e.exact(min(size.Landmarks, PilotRows)))
	}
	step := b.mostRows(steps, need)
	if step == 0 {
		return FeatureSize{}, fault.Memory("a process on features of these items %s; allow more memory", b.shortfall(need(1)))
	}
	return sizeAt(step), nil
}

// IsReduced reports whether the budget has cut the size short.
func (s FeatureSize) IsReduced() bool { return s.Tested < MostTested }
