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

// Seen returns how a prediction at a training row gains from its copies. For a regression, whose calibration is
// the zero one, that is by the noise that they share. For classes it is the probabilities that gain.
func (p *Process) Seen(job *ntkcore.Job, c Calibration) copies.Seen {
	hasClasses := len(c.Offsets) > 0
	if p.IsPrecomputed() || hasClasses && c.SquaredError == 0 || !hasClasses && p.Prior.Shared == 0 {
		return copies.Seen{}
	}
	scope := job.Scope()
	defer scope.Release()
	repeats := p.repeats(scope)
	if !hasClasses {
		return copies.Of(job, p.Data, repeats, func(row int, _ float64) float64 { return p.Prior.Shared / p.Prior.NoiseAt(p.Data.Weights[row]) })
	}
	standardized := c.SquaredError / (p.Scale.Deviations[0] * p.Scale.Deviations[0])
	seen := copies.Of(job, p.Data, repeats, copies.ByError(standardized-copies.Within(p.Data, repeats)))
	return seen.Frequencies(job, p.Scale, c.LogWeights)
}

// cachedSeen builds Seen on first use. A process only ever has one calibration.
func (p *Process) cachedSeen(job *ntkcore.Job, c Calibration) copies.Seen {
	seen, _ := p.cache.seen.Get(job, func(job *ntkcore.Job) (copies.Seen, error) { return p.Seen(job, c), nil })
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
