package optimize

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/testkit"
)

func TestBestStepBeatsEveryAllowedStep(t *testing.T) {
	for seed := range uint64(50) {
		draws := testkit.Normal(3, 5, seed)
		information := mat.NewSymDense(3, nil)
		information.SymOuterK(1, draws.Slice(0, 3, 0, 3))
		model := Quadratic{mat.Col(nil, 3, draws), information}
		room := mat.Col(nil, 4, draws)
		floats.Mul(room, room)
		step := model.BestStep(room)
		slope := testkit.CentralDifferences(model.Gain, step)
		// At the optimum, a step is either free and level, or pushes against its limit.
		for k := range step {
			level := math.Abs(slope[k]) < 1e-4*(1+floats.Norm(step, 2))
			if step[k] < -room[k] || !level && !(step[k] == -room[k] && slope[k] < 0) {
				t.Fatalf("seed %d: step %v with room %v has the slope %v", seed, step, room, slope)
			}
		}
	}
}

func rosenbrock(p, gradient []float64) (float64, error) {
	valley := p[1] - p[0]*p[0]
	gradient[0] = 2*(p[0]-1) - 400*p[0]*valley
	gradient[1] = 200 * valley
	return (1-p[0])*(1-p[0]) + 100*valley*valley, nil
}

func TestMinimizeFindsRosenbrocksMinimumWithinBounds(t *testing.T) {
	for _, c := range []struct {
		bounds Bounds
		want   []float64
	}{
		{Bounds{}, []float64{1, 1}},
		{Bounds{Lower: []float64{-2, -2}, Upper: []float64{0.5, 2}}, []float64{0.5, 0.25}}, // on the valley's floor
	} {
		problem := Problem{Loss: rosenbrock, Start: []float64{-1.2, 1}, Variances: []float64{1, 1}, Bounds: c.bounds, Tolerance: 1e-14, MaxEvaluations: 100}
		best, converged, err := problem.Minimize(t.Context())
		if err != nil || !converged {
			t.Fatalf("converged %v, error %v", converged, err)
		}
		testkit.CheckClose(t, "minimum", best, c.want, 1e-5)
	}
}

func TestMinimizeSaysWhenItRunsOut(t *testing.T) {
	problem := Problem{Loss: rosenbrock, Start: []float64{-1.2, 1}, Variances: []float64{1, 1}, Tolerance: 1e-14, MaxEvaluations: 5}
	if _, converged, err := problem.Minimize(t.Context()); converged || err != nil {
		t.Errorf("converged %v, error %v", converged, err)
	}
}
