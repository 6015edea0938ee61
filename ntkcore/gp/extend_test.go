package gp

import (
	"errors"
	"slices"
	"testing"

	"fastntk/ntkcore"
)

// grownFrom returns room for a factor of all the rows, with that of the first ones in its corner.
func grownFrom(t *testing.T, prior Prior, data Observations, known int) Factor {
	job, n := newJob(t), data.Len()
	solved := must(Solve(job, prior, data.take(job, sequence(job, known)), newMatrix(job, known, known)))
	grown := blockOf(newMatrix(job, n+3, n+3), 0, 0, n, n)
	for i := range known {
		copy(rowOf(grown, i), rowOf(solved.Factor.U, i))
	}
	return Factor{grown}
}

func TestExtendEqualsAFreshSolve(t *testing.T) {
	const n = 50
	for _, known := range []int{1, 30, n - 1, n} {
		data := observe(wave(n, 0))
		grown, earlier := grownFrom(t, testPrior, data, known), slices.Clone(data.Weights[:known])
		data.Weights[0] *= 3
		data.Weights[known/2] /= 2
		got := must(Extend(newJob(t), testPrior, data, earlier, grown))
		want := must(Solve(newJob(t), testPrior, data, newMatrix(newJob(t), n, n)))
		checkClose(t, "alpha", got.Alpha.Data, want.Alpha.Data, 1e-10)
		checkClose(t, "evidence", []float64{got.LogEvidence}, []float64{want.LogEvidence}, 1e-10)
	}
}

func TestExtendRefusesWhatItCannotDo(t *testing.T) {
	x, y := wave(10, 0)
	x.SetRow(9, x.RawRowView(0))
	data, noiseless := observe(x, y), Prior{Amplitude: 1, Kernel: testPrior.Kernel}
	grown := grownFrom(t, noiseless, data, 9)
	if _, err := Extend(newJob(t), noiseless, data, data.Weights[:9], grown); err != ErrSingular {
		t.Errorf("a repeat without noise gives %v", err)
	}
	if _, err := Extend(newJob(t), noiseless, data, nil, grown); !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("no earlier rows give %v", err)
	}
}
