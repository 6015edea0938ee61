package solver

import (
	"errors"
	"slices"
	"testing"

	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/testkit"
)

func roomOfFirst(t *testing.T, prior gaussian.Prior, data gaussian.Observations, known int) Room {
	job := testkit.NewJob(t)
	return testkit.Must(Solve(job, prior, data.Take(job, job.Sequence(known)))).Room
}

func TestExtendEqualsAFreshSolve(t *testing.T) {
	const n = 50
	for _, known := range []int{1, 30, n - 1, n} {
		data := testkit.Observe(testkit.Wave(n, 0))
		room, earlier := roomOfFirst(t, testkit.Prior, data, known), slices.Clone(data.Weights[:known])
		data.Weights[0] *= 3
		data.Weights[known/2] /= 2
		got := testkit.Must(Extend(testkit.NewJob(t), testkit.Prior, data, earlier, room))
		want := testkit.Must(Solve(testkit.NewJob(t), testkit.Prior, data))
		testkit.CheckClose(t, "alpha", got.Alpha.Data, want.Alpha.Data, 1e-10)
		testkit.CheckClose(t, "evidence", []float64{got.LogEvidence}, []float64{want.LogEvidence}, 1e-10)
	}
}

func TestOnlyTheFirstExtensionGrowsInPlace(t *testing.T) {
	job, data := testkit.NewJob(t), testkit.Observe(testkit.Wave(30, 0))
	upTo := func(n int) gaussian.Observations { return data.Take(job, job.Sequence(n)) }
	room := testkit.Must(Extend(job, testkit.Prior, upTo(21), data.Weights[:20], roomOfFirst(t, testkit.Prior, data, 20))).Room
	first := testkit.Must(Extend(job, testkit.Prior, upTo(25), data.Weights[:21], room))
	second := testkit.Must(Extend(job, testkit.Prior, data, data.Weights[:21], room))
	if &first.Room.Storage[0] != &room.Storage[0] || &second.Room.Storage[0] == &room.Storage[0] {
		t.Error("the room was copied needlessly, or shared by two factors")
	}
}

func TestExtendRefusesARepeatWithoutNoise(t *testing.T) {
	x, y := testkit.Wave(10, 0)
	x.SetRow(9, x.RawRowView(0))
	data, noiseless := testkit.Observe(x, y), gaussian.Prior{Amplitude: 1, Kernel: testkit.Prior.Kernel}
	if _, err := Extend(testkit.NewJob(t), noiseless, data, data.Weights[:9], roomOfFirst(t, noiseless, data, 9)); !errors.Is(err, ErrSolveAfresh) {
		t.Errorf("got %v", err)
	}
}
