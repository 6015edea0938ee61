package tabular

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/spread"
	"fastntk/ntkcore/internal/stacking"
)

// Each backtest fits the rows before one of these shares of the distinct times, and forecasts the share after that.
var origins = []float64{0.5, 0.65, 0.8, 0.9}

const (
	forecastShare = 0.25
	// A backtest fits and forecasts so many rows.
	fewestPast, mostPast, mostForecast = 8, 3000, 1000
	// Numbers in this range are taken for years.
	firstYear, lastYear = 1800, 2200
)

// timeline is the order of a table's rows.
type timeline struct {
	feature int
	times   []float64 // the distinct ones, rising
	rows    []int     // the used rows that have one, in the random order of their places
}

func (f *fitter) timeOf(t timeline, row int) float64 {
	return f.model.Rows.At(f.given.Places[row], t.feature)
}

// timelineAlong returns the order in one feature.
func (f *fitter) timelineAlong(feature int) timeline {
	t, isPresent, scratch := timeline{feature: feature}, f.model.Encoding.Presence(feature), f.model.Rows.Scratch()
	t.rows = linalg.Where(f.job, len(f.given.Places), func(i int) bool {
		row, _ := f.model.Rows.Row(f.given.Places[i], scratch)
		return isPresent(row)
	})
	slices.SortStableFunc(t.rows, func(a, b int) int { return f.given.Places[a] - f.given.Places[b] })
	t.times = f.job.Floats(len(t.rows))
	for k, row := range t.rows {
		t.times[k] = f.timeOf(t, row)
	}
	slices.Sort(t.times)
	t.times = slices.Compact(t.times)
	return t
}

// findTimeline takes the column of times whose median is latest; failing that, one of years; and failing that, any anchor.
func (f *fitter) findTimeline(anchor *ensemble.Anchor) (t timeline, exists bool) {
	var times, years []int
	encoding := f.model.Encoding
	isYear := func(value float64) bool { return firstYear <= value && value <= lastYear }
	for k, feature := range encoding.Features {
		switch {
		case feature.Part != columns.Value:
		case encoding.Sources[feature.Source].Kind == columns.Time:
			times = append(times, k)
		case isYear(feature.Fill) && (anchor == nil || anchor.Feature != k):
			if values := f.timelineAlong(k).times; isYear(values[0]) && isYear(values[len(values)-1]) {
				years = append(years, k)
			}
		}
	}
	byMedian := func(a, b int) int { return cmp.Compare(encoding.Features[a].Fill, encoding.Features[b].Fill) }
	switch {
	case times != nil:
		return f.timelineAlong(slices.MaxFunc(times, byMedian)), true
	case years != nil:
		return f.timelineAlong(slices.MaxFunc(years, byMedian)), true
	case anchor != nil:
		return f.timelineAlong(anchor.Feature), true
	}
	return timeline{}, false
}

// backtests is the forecasts of models that were fitted to earlier rows alone.
type backtests struct {
	rows     []int // among the used ones
	origins  []int
	horizons []float64
	means    []float64
	// With an anchor, the results of its Steps.
	anchors []float64
	steps   [2][]float64
}

// fitForecast calibrates the model's predictions beyond the timeline. It leaves a table alone that is too short for any backtest.
func (f *fitter) fitForecast(t timeline, anchor *ensemble.Anchor, y []float64) error {
	var b backtests
	last, earlier := len(t.times)-1, -1
	for k, share := range origins {
		f.job.Report(ntkcore.Progress{Stage: "Testing forecasts", Unit: "origins", Done: k, Total: len(origins)})
		origin := min(max(int(share*float64(len(t.times)))-1, 0), last-1)
		if origin == earlier {
			continue
		}
		end := min(origin+max(int(forecastShare*float64(len(t.times))), 1), last)
		// The earlier rows may have nothing to learn from.
		if err := f.backtest(&b, t, anchor, origin, end); err != nil && !errors.Is(err, ntkcore.ErrInvalid) {
			return err
		}
		earlier = origin
	}
	f.job.Report(ntkcore.Progress{Stage: "Testing forecasts", Unit: "origins", Done: len(origins), Total: len(origins)})
	if len(b.rows) == 0 {
		return nil
	}

	truth, counts := linalg.Take(f.job, y, b.rows), linalg.Take(f.job, f.influences, b.rows)
	if anchor != nil {
		anchor.Average = stacking.FitAverage(b.steps[:], linalg.Difference(truth, b.anchors), counts, true)
		anchor.Average.Combine(b.means, b.steps[:])
		floats.Add(b.means, b.anchors)
	}
	misses := linalg.Difference(truth, b.means)
	forecast := &ensemble.Forecast{Feature: t.feature, First: t.times[0], Last: t.times[last], Anchor: anchor}
	forecast.EstimatedError, _ = spread.Summarize(truth, misses, counts)
	floats.Div(misses, f.model.OwnScales(f.job, f.encodedAt(linalg.TakeInts(f.job, f.given.Places, b.rows)), b.means))
	// The unit of the horizons is about a fiftieth of the timeline, whatever few early times lie far off.
	unit := (t.times[last] - t.times[last/2]) / 25
	forecast.Growth = spread.FitGrowth(f.job, spread.Errors{Values: misses, Counts: counts, Groups: b.origins}, b.horizons, unit)
	f.model.Forecast = forecast
	return nil
}

// rowsBetween returns the used rows, at up to so many places, whose times have positions after one and up to another.
func (f *fitter) rowsBetween(t timeline, after, upTo, most int) (rows []int) {
	for _, row := range t.rows {
		if time := f.timeOf(t, row); after >= 0 && time <= t.times[after] || time > t.times[upTo] {
			continue
		}
		if len(rows) == 0 || f.given.Places[row] != f.given.Places[rows[len(rows)-1]] {
			most--
		}
		if most < 0 {
			break
		}
		rows = append(rows, row)
	}
	return rows
}

// backtest fits the rows up to the time at one position, from their columns on, and adds its forecasts up to another.
func (f *fitter) backtest(b *backtests, t timeline, anchor *ensemble.Anchor, origin, end int) error {
	past := f.rowsBetween(t, -1, origin, mostPast)
	if len(linalg.SortedDistinct(f.job, linalg.TakeInts(f.job, f.given.Places, past))) < fewestPast {
		return nil
	}
	job := f.job.Scope()
	defer job.Release()
	job.OnProgress, job.OnWarning = nil, nil
	weights := job.Floats(f.target.Len())
	for _, row := range past {
		weights[f.used[row]] = f.given.Weights[row]
	}
	trial := &fitter{Config: f.Config, table: f.table, target: f.target, model: &ensemble.Model{Options: f.Options}, lasting: job, job: job}
	trial.Groups = nil // which a forecast mostly continues
	own, err := trial.fitBriefly(weights, f.anchorSource(anchor))
	if err != nil {
		return err
	}

	x, err := trial.model.Encoding.Encode(job, f.table)
	if err != nil {
		return err
	}
	rows := slices.DeleteFunc(f.rowsBetween(t, origin, end, mostForecast), func(row int) bool { return floats.HasNaN(linalg.Row(x, f.used[row])) })
	if len(rows) == 0 {
		return nil
	}
	x = linalg.TakeRows(job, x, linalg.TakeInts(job, f.used, rows))
	means := job.Floats(x.Rows)
	if err := trial.model.Means(job, x, means); err != nil {
		return err
	}
	if own != nil {
		anchors, steps, err := own.Steps(job, trial.model, x, means)
		if err != nil {
			return err
		}
		b.anchors = append(b.anchors, anchors...)
		b.steps = [2][]float64{append(b.steps[0], steps[0]...), append(b.steps[1], steps[1]...)}
	}
	b.rows, b.means = append(b.rows, rows...), append(b.means, means...)
	for _, row := range rows {
		b.origins = append(b.origins, origin)
		b.horizons = append(b.horizons, f.timeOf(t, row)-t.times[origin])
	}
	return nil
}

// anchorSource returns the column of an anchor, or NoSource for nil.
func (f *fitter) anchorSource(anchor *ensemble.Anchor) int {
	if anchor == nil {
		return columns.NoSource
	}
	return f.model.Encoding.Features[anchor.Feature].Source
}

// fitBriefly fits the means of a regression with one kernel for each expert. It returns its anchor in a column, unless that is NoSource.
func (f *fitter) fitBriefly(weights []float64, anchorSource int) (anchor *ensemble.Anchor, err error) {
	y, err := f.prepare(weights)
	if err != nil {
		return nil, err
	}
	if err := f.planFolds(1); err != nil {
		return nil, err
	}
	f.folds = f.folds.Brief()
	if anchorSource != columns.NoSource {
		if anchor = (&ensemble.Anchor{Feature: f.model.Encoding.Find(anchorSource, columns.Value)}); anchor.Feature < 0 {
			return nil, ntkcore.ErrInvalid
		}
	}
	_, err = f.fitMeans(y, anchor)
	return anchor, err
}
