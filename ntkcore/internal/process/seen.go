package process

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/copies"
	"fastntk/ntkcore/internal/gaussian"
)

// Calibration turns a classifier's scores into probabilities.
type Calibration struct {
	calibration.Softmax
	// LogWeights holds what the class weights have added to the Offsets.
	LogWeights []float64 `json:"log_weights,omitempty"`
	// SquaredError is that of the probabilities at new rows, as a mean over the classes. With 0, no row gains from its copies.
	SquaredError float64 `json:"squared_error,omitempty"`
}

func (p *Process) repeats(job *ntkcore.Job) []float64 {
	return p.Training.Given(job).Repeats(job, p.Data.Len())
}

// seenRows returns how the standardised targets at a training row gain from its copies: by the noise that those share.
func (p *Process) seenRows(job *ntkcore.Job) copies.Seen {
	if p.Prior.Shared == 0 || p.IsPrecomputed() {
		return copies.Seen{}
	}
	return p.seenBy(job, func(job *ntkcore.Job, repeats []float64) copies.Seen {
		return copies.Of(job, p.Data, repeats, func(row int, _ float64) float64 { return p.Prior.Shared / p.Prior.NoiseAt(p.Data.Weights[row]) })
	})
}

// seenClasses returns how the probabilities at a training row gain from its copies.
func (p *Process) seenClasses(job *ntkcore.Job, c Calibration) copies.Seen {
	if c.SquaredError == 0 || p.IsPrecomputed() {
		return copies.Seen{}
	}
	return p.seenBy(job, func(job *ntkcore.Job, repeats []float64) copies.Seen {
		standardized := c.SquaredError / (p.Scale.Deviations[0] * p.Scale.Deviations[0])
		seen := copies.Of(job, p.Data, repeats, copies.ByError(standardized-copies.Within(p.Data, repeats)))
		return seen.Frequencies(job, p.Scale, c.LogWeights)
	})
}

// seenBy builds a Seen on first use. A process only ever needs one of the two above.
func (p *Process) seenBy(job *ntkcore.Job, build func(job *ntkcore.Job, repeats []float64) copies.Seen) copies.Seen {
	seen, _ := p.cache.seen.Get(job, func(job *ntkcore.Job) (copies.Seen, error) {
		scope := job.Scope()
		defer scope.Release()
		return build(job, p.repeats(scope)), nil
	})
	return seen
}

// AdoptTunedNoise takes a new observation to be like a typical distinct row. If all rows have equally many
// copies, which all agree, the evidence cannot tell the two noises apart; the agreement says that it is the shared one.
func (p *Process) AdoptTunedNoise(job *ntkcore.Job) {
	job = job.Scope()
	defer job.Release()
	p.TypicalWeight = p.Data.UnitWeight(job)
	if p.Data.ShowsBothNoises() || floats.Max(p.repeats(job)) == 1 {
		return
	}
	noise := p.NewNoise()
	p.Prior.Noise = gaussian.LeastOwnShare * noise * min(p.TypicalWeight, 1)
	p.Prior.Shared = noise - p.Prior.Noise/p.TypicalWeight
}
