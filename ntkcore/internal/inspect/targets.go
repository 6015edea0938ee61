package inspect

import (
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/robust"
)

// Targets warns if a few values, far from the rest, hold most of a
// standardised target's variance. Names, unless empty, has one entry per target.
func Targets(job *ntkcore.Job, y linalg.Matrix, names []string) error {
	const fewestRows = 10
	if err := linalg.CheckShape("the targets", y, y.Rows, y.Cols); err != nil || y.Rows < fewestRows {
		return err
	}
	job = job.Scope()
	defer job.Release()
	distances := job.Floats(y.Rows)
	for target := range y.Cols {
		count, share, worst := outliers(y, target, distances)
		if share <= 0.5 {
			continue
		}
		subject := "y"
		if y.Cols > 1 || len(names) > 0 {
			subject = listed("target", []int{target}, names)
		}
		job.Warnf(compute.Inaccurate, "%d of the %d values of %s, above all that in row %d, lie far from the rest. They hold %.0f%% "+
			"of its variance, and so decide the fit. Correct or drop them, or transform the target, say by a logarithm.",
			count, y.Rows, subject, worst, math.Floor(100*share))
		return nil
	}
	return nil
}

// outliers returns how many values of a target are outliers, their share of its
// squares about the median, and the row that adds most to that.
func outliers(y linalg.Matrix, target int, distances []float64) (count int, share float64, worst int) {
	const far = 15 // times the distance from the median within which four fifths lie
	value := func(i int) float64 { return linalg.Row(y, i)[target] }
	for i := range distances {
		distances[i] = value(i)
	}
	median := robust.Quantile(distances, 0.5)
	for i := range distances {
		distances[i] = math.Abs(value(i) - median)
	}
	limit := far * robust.Quantile(distances, 0.8)
	if limit == 0 { // an indicator, or nearly one
		return 0, 0, 0
	}
	var all, most float64
	for i, distance := range distances {
		square := distance * distance
		all += square
		if distance > limit {
			count++
			share += square
		}
		if square > most {
			most = square
			worst = i
		}
	}
	return count, share / max(all, math.SmallestNonzeroFloat64), worst
}
