package ensemble

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/spread"
)

// The error at a new level is measured on so many rows, of which each level has up to its share, or at least up to rowsPerLevel.
const levelRows, rowsPerLevel = 1000, 20

// widenAtNewLevels adds to a mixture's scales the error that each new level brings to its rows.
func (m *Model) widenAtNewLevels(job *ntkcore.Job, rows linalg.Matrix, mixture spread.Mixture) error {
	numeric := m.Encoding.Numeric()
	for i := range rows.Rows {
		for feature := numeric; feature < rows.Cols; feature++ {
			isGroup := m.Encoding.Group != nil && *m.Encoding.Group == feature // for which all errors were those of new ones
			if linalg.Row(rows, i)[feature] != columns.NewLevel || isGroup {
				continue
			}
			added, err := m.errorOfNewLevel(job, feature)
			if err != nil {
				return err
			}
			mixture.Scales[i] = math.Hypot(mixture.Scales[i], added/cmp.Or(mixture.Draws.Deviation, 1))
		}
	}
	return nil
}

// errorOfNewLevel returns the root of what the mean squared error gains when a row is predicted
// without any row of its level. It measures that on first use.
func (m *Model) errorOfNewLevel(job *ntkcore.Job, feature int) (float64, error) {
	all, _ := m.newLevels.Get(job, func(*ntkcore.Job) ([]compute.Lazy[float64], error) {
		return make([]compute.Lazy[float64], len(m.Encoding.Features)), nil
	})
	return all[feature].Get(job, func(job *ntkcore.Job) (float64, error) {
		defer job.Release()
		member := m.Experts[0].Members[0]
		data, err := m.observationsOf(job, member, m.wholeLevels(member, feature))
		if err != nil {
			return 0, err
		}
		solved, err := solver.Solve(job, member.Prior, data)
		if err != nil {
			return 0, err
		}
		tail, err := solved.Tail(job, data.Len())
		if err != nil {
			return 0, err
		}
		groups := job.Sequence(data.Len())
		if m.Encoding.Group != nil {
			groups = levelsOf(job, data.X, *m.Encoding.Group)
		}
		usual, usualErr := tail.GroupErrors(job, groups)
		without, err := tail.GroupErrors(job, levelsOf(job, data.X, feature))
		gain := (floats.Dot(without.Data, without.Data) - floats.Dot(usual.Data, usual.Data)) / float64(data.Len())
		return m.Experts[0].Scale.Deviations[0] * math.Sqrt(max(gain, 0)), cmp.Or(usualErr, err)
	})
}

func levelsOf(job *ntkcore.Job, x ntkcore.Data, feature int) []int {
	levels := job.Ints(x.Len())
	for i := range levels {
		levels[i] = int(x.At(i, feature))
	}
	return levels
}

// wholeLevels returns positions among a member's rows that keep the rows of a level together.
func (m *Model) wholeLevels(member *Member, feature int) (positions []int) {
	var order []float64
	byLevel, most := map[float64][]int{}, max(levelRows/max(len(m.Encoding.Features[feature].Levels), 1), rowsPerLevel)
	for position, row := range member.Rows {
		level := m.Rows.At(row, feature)
		if byLevel[level] == nil {
			order = append(order, level)
		}
		if len(byLevel[level]) < most {
			byLevel[level] = append(byLevel[level], position)
		}
	}
	for _, level := range order {
		if len(positions) < levelRows {
			positions = append(positions, byLevel[level]...)
		}
	}
	return positions
}

// observationsOf returns some of a member's rows with their targets, which are K·alpha.
func (m *Model) observationsOf(job *ntkcore.Job, member *Member, positions []int) (gaussian.Observations, error) {
	data := m.observations(job, linalg.New(job, m.Rows.Len(), member.Alpha.Cols)).Take(job, linalg.TakeInts(job, member.Rows, positions))
	if err := member.Predict(job, m.Rows, data.X, data.Y); err != nil {
		return gaussian.Observations{}, err
	}
	for k, position := range positions {
		floats.AddScaled(linalg.Row(data.Y, k), member.Prior.NoiseAt(data.Weights[k]), linalg.Row(member.Alpha, position))
	}
	return data, nil
}
