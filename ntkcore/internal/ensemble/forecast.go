package ensemble

import (
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/stacking"
)

// Forecast predicts the rows that lie beyond all fitted ones in one feature, mostly a time.
type Forecast struct {
	Feature int     `json:"feature"`
	First   float64 `json:"first"` // that feature's fitted range
	Last    float64 `json:"last"`
	// Growth and EstimatedError, the root mean square, come from forecasts within the fitted rows.
	Growth         spread.Growth `json:"growth"`
	EstimatedError float64       `json:"estimated_error"`
	Anchor         *Anchor       `json:"anchor,omitempty"`
}

// Anchor is a feature that nearly equals the target, as its last value does. A kernel
// cannot follow a trend beyond its rows, but it can predict the step from there.
type Anchor struct {
	Feature int     `json:"feature"`
	Expert  *Expert `json:"-"` // of the step
	// Average takes the two predictions of the step that Steps returns.
	Average stacking.Average `json:"average"`
}

// Horizon returns how far an encoded row lies beyond the fitted ones. Without a forecast, that is 0.
func (f *Forecast) Horizon(row []float64) float64 {
	if f == nil {
		return 0
	}
	return max(row[f.Feature]-f.Last, f.First-row[f.Feature], 0)
}

// Steps returns the anchor at complete rows, and two predictions of the step from there: that of the
// model's means, and the anchor's own. Where the anchor is missing, the mean stands for it, and both are 0.
func (a *Anchor) Steps(job *ntkcore.Job, m *Model, x linalg.Matrix, means []float64) (anchors []float64, steps [][]float64, err error) {
	own, err := a.Expert.Trend(job, m.Rows, AsData(x))
	if err != nil {
		return nil, nil, err
	}
	anchors, steps = job.Floats(x.Rows), [][]float64{job.Floats(x.Rows), a.Expert.Scale.Restore(own).Data}
	isPresent := m.Encoding.Presence(a.Feature)
	for i, mean := range means {
		anchors[i] = linalg.Row(x, i)[a.Feature]
		if !isPresent(linalg.Row(x, i)) {
			anchors[i], steps[1][i] = mean, 0
		}
		steps[0][i] = mean - anchors[i]
	}
	return anchors, steps, nil
}

// followAnchor replaces the means of those complete rows that are forecasts, if the model has an anchor.
func (m *Model) followAnchor(job *ntkcore.Job, x linalg.Matrix, means []float64) error {
	beyond := linalg.Where(job, x.Rows, func(i int) bool { return m.Forecast.Horizon(linalg.Row(x, i)) > 0 })
	if len(beyond) == 0 || m.Forecast.Anchor == nil {
		return nil
	}
	anchors, steps, err := m.Forecast.Anchor.Steps(job, m, linalg.TakeRows(job, x, beyond), linalg.Take(job, means, beyond))
	if err != nil {
		return err
	}
	combined := job.Floats(len(beyond))
	m.Forecast.Anchor.Average.Combine(combined, steps)
	for k, i := range beyond {
		means[i] = anchors[k] + combined[k]
	}
	return nil
}

// boundsAt returns the bounds at an encoded row. An anchor that has passed one shows that it was none.
func (m *Model) boundsAt(row []float64) spread.Bounds {
	if m.Forecast.Horizon(row) > 0 && m.Forecast.Anchor != nil {
		if anchor := row[m.Forecast.Anchor.Feature]; !math.IsNaN(anchor) && m.Bounds.Clamp(anchor) != anchor {
			return spread.Bounds{}
		}
	}
	return m.Bounds
}

// OwnScales returns the scales of complete rows with these means, whatever their distance from the fitted ones.
func (m *Model) OwnScales(job *ntkcore.Job, x linalg.Matrix, means []float64) []float64 {
	scales := job.Floats(x.Rows)
	m.Spread.Scales(scales, spread.Rows{X: x, Predictions: means, Deviations: linalg.Ones(job, x.Rows)})
	return scales
}
