package ensemble

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/warped"
)

// neighborCount is the number of rows behind each local correction and each deviation.
const neighborCount = 63

// Member is the mean of an exact process on some of a model's rows.
type Member struct {
	Prior gaussian.Prior // on a *warped.Kernel
	Rows  []int
	Alpha linalg.Matrix

	mean compute.Lazy[*solver.Mean]
}

func (m *Member) kernel() *warped.Kernel { return m.Prior.Kernel.(*warped.Kernel) }

// Predict writes the member's means at x, for standardised targets. The model's rows are given.
func (m *Member) Predict(job *ntkcore.Job, rows, x ntkcore.Data, dst linalg.Matrix) error {
	mean, err := m.mean.Get(job, func(job *ntkcore.Job) (*solver.Mean, error) {
		return solver.NewMean(job, m.Prior, rows.Take(job, m.Rows), m.Alpha)
	})
	if err != nil {
		return err
	}
	return mean.Predict(job, x, solver.Prediction{Means: dst})
}

// Expert predicts one form of the targets, by the mean of its members.
type Expert struct {
	Scale   gaussian.Scale
	Members []*Member
	// Residuals, unless it is the zero Matrix, is what that mean misses at each of the model's rows.
	// The members then saw only part of the rows, and each row's neighbours correct them.
	Residuals linalg.Matrix

	local compute.Lazy[*solver.Neighbors]
}

// IsCorrected reports whether the expert makes a second, locally corrected prediction.
func (e *Expert) IsCorrected() bool { return e.Residuals.Cols > 0 }

// predictionCount returns how many predictions it makes of each row.
func (e *Expert) predictionCount() int {
	if e.IsCorrected() {
		return 2
	}
	return 1
}

// Trend returns the members' mean at x, for standardised targets. The model's rows are given.
func (e *Expert) Trend(job *ntkcore.Job, rows, x ntkcore.Data) (linalg.Matrix, error) {
	trend := linalg.New(job, x.Len(), len(e.Scale.Means))
	job = job.Scope()
	defer job.Release()
	own := linalg.New(job, trend.Rows, trend.Cols)
	for _, member := range e.Members {
		if err := member.Predict(job, rows, x, own); err != nil {
			return linalg.Matrix{}, err
		}
		floats.AddScaled(trend.Data, 1/float64(len(e.Members)), own.Data)
	}
	return trend, nil
}

// Neighbors returns the process, on the first member's prior, that predicts each row from its neighbours among some observations.
func (e *Expert) Neighbors(job *ntkcore.Job, data gaussian.Observations) (*solver.Neighbors, error) {
	return solver.NewNeighbors(job, e.Members[0].Prior, data, neighborCount)
}

// predict returns the trend and any corrected one, in the units of the expert's targets.
func (e *Expert) predict(job *ntkcore.Job, m *Model, x ntkcore.Data) ([]linalg.Matrix, error) {
	trend, err := e.Trend(job, m.Rows, x)
	if err != nil {
		return nil, err
	}
	if !e.IsCorrected() {
		return []linalg.Matrix{e.Scale.Restore(trend)}, nil
	}
	local, err := e.local.Get(job, func(job *ntkcore.Job) (*solver.Neighbors, error) {
		return e.Neighbors(job, m.observations(job, e.Residuals))
	})
	if err != nil {
		return nil, err
	}
	corrected := linalg.New(job, trend.Rows, trend.Cols)
	if err := local.Predict(job, x, solver.Prediction{Means: corrected}); err != nil {
		return nil, err
	}
	floats.Add(corrected.Data, trend.Data)
	return []linalg.Matrix{e.Scale.Restore(trend), e.Scale.Restore(corrected)}, nil
}
