package tuning

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/plan"
)

const (
	mostUnlabelled = 1000
	searchHalves   = 8 // over which a ScaleSearch averages ρ
)

// ScaleSearch learns feature scales by any objective, apart from a fit.
type ScaleSearch struct {
	// Objective gets random halves if it is KernelFlows.
	Objective  Objective
	Data       gaussian.Observations
	Unlabelled ntkcore.Data
	Origin     []float64 // unless empty, it is subtracted from all rows
	// Kernel is by default the ReLU of depth 1, whose biases are tuned too. The scales then have geometric mean 1.
	Kernel ntkcore.Function
	Budget plan.Budget
	Seed   gaussian.Seed
}

// Run returns the scales.
func (s ScaleSearch) Run(job *ntkcore.Job) ([]float64, error) {
	job = job.Scope()
	defer job.Release()
	sample, err := DenseSample(job, s.Data, s.Origin, s.Budget, s.Seed)
	if err != nil {
		return nil, err
	}
	space := Space{Kernel: s.Kernel}
	if s.Kernel == nil {
		norm, err := TypicalNorm(job, sample.X, nil, nil)
		if err != nil {
			return nil, err
		}
		space = Space{Depths: []int{1}, InputBiases: []float64{norm}}
	}
	start, err := Tune(job, sample, space, Method{})
	if err != nil {
		return nil, err
	}

	loss := ScaleLoss{Objective: s.Objective, Family: start.Family, Data: sample.WithOneNoise(job, start.Prior), FreeSize: true}
	if n := s.Unlabelled.Len(); n > 0 {
		loss.Unlabelled = Centred(job, s.Unlabelled.Take(job, s.Seed.Order(job, n)[:min(n, mostUnlabelled)]), s.Origin)
	}
	if _, isByHalves := s.Objective.(KernelFlows); isByHalves {
		loss.Objective = KernelFlows{Halves: randomHalves(sample.Len(), s.Seed)}
	}
	scales, err := loss.Learn(job, start.WithOneNoise(), nil)
	if err != nil || s.Kernel != nil {
		return scales, err
	}
	return Balanced(scales), nil
}

func randomHalves(n int, seed gaussian.Seed) (halves [][]int) {
	source := seed.Source()
	for range searchHalves {
		halves = append(halves, source.Perm(n)[:(n+1)/2])
	}
	return halves
}
