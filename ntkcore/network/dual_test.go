package network_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"

	"fastntk/ntkcore"
	"fastntk/ntkcore/network"
)

// expectation integrates f(u) f(v) in polar coordinates, where a kink at 0 lies
// at known angles, so that each sector is smooth. It needs c < 0.
func expectation(f func(float64) float64, p, q, c float64) float64 {
	const points = 70
	nodes := make([]float64, points)
	weights := make([]float64, points)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)
	shift := math.Acos(c / math.Sqrt(p*q))
	kinks := []float64{shift - math.Pi/2, math.Pi / 2, shift + math.Pi/2, 3 * math.Pi / 2, shift + 3*math.Pi/2}
	sum := 0.0
	for sector := range 4 {
		width := kinks[sector+1] - kinks[sector]
		for i, node := range nodes {
			angle := kinks[sector] + width*node
			for j, node := range nodes {
				radius := 9 * node
				density := radius * math.Exp(-radius*radius/2) / (2 * math.Pi)
				u := math.Sqrt(p) * radius * math.Cos(angle)
				v := math.Sqrt(q) * radius * math.Cos(angle-shift)
				sum += width * weights[i] * 9 * weights[j] * density * f(u) * f(v)
			}
		}
	}
	return sum
}

func TestDualsMatchQuadrature(t *testing.T) {
	const p, q, c = 1.3, 0.6, -0.5
	for _, test := range []struct {
		activation network.Activation
		f          func(float64) float64
	}{
		{network.Activation{}, func(u float64) float64 { return u }},
		{relu, func(u float64) float64 { return max(u, 0) }},
		{leaky, func(u float64) float64 { return 1.2 * max(u, -0.4*u) }},
		{abs, math.Abs},
		{erf, func(u float64) float64 { return 1.3 * math.Erf(u) }},
		{sin, math.Sin},
		{gelu, geluOf},
		{tanh, math.Tanh},
		{custom(logistic), logistic},
	} {
		derivative := func(u float64) float64 {
			step := min(1e-5, math.Abs(u)/2) // never across the kink
			return (test.f(u+step) - test.f(u-step)) / (2 * step)
		}
		got := make([]float64, 2)
		job := &ntkcore.Job{Context: t.Context()}
		if err := test.activation.Dual(job, got[:1], got[1:], []float64{p}, []float64{q}, []float64{c}); err != nil {
			t.Fatal(err)
		}
		for i, f := range []func(float64) float64{test.f, derivative} {
			if want := expectation(f, p, q, c); math.Abs(got[i]-want) > 1e-9 {
				t.Errorf("%s: result %d is %.12g, want %.12g", test.activation.Kind, i, got[i], want)
			}
		}
	}
}

func TestDualOfManyPairs(t *testing.T) {
	var p, q, c []float64
	for i := range 5000 { // more than a batch; with zero variances, and cosines from -1 to 1
		p = append(p, float64(i%7))
		q = append(q, float64(i%11)/3)
		c = append(c, math.Sqrt(p[i]*q[i])*float64(i%5-2)/2)
	}
	products := make([]float64, len(p))
	gains := make([]float64, len(p))
	if err := gelu.Dual(&ntkcore.Job{Context: t.Context()}, products, gains, p, q, c); err != nil {
		t.Fatal(err)
	}
	for i := range p {
		product, gain := plainDual(gelu, p[i], q[i], c[i])
		if !(math.Abs(products[i]-product) < 1e-12 && math.Abs(gains[i]-gain) < 1e-12) {
			t.Fatalf("pair %d gives %g and %g, want %g and %g", i, products[i], gains[i], product, gain)
		}
	}
}

func TestDualOfAJumpHasNoGain(t *testing.T) {
	job := &ntkcore.Job{Context: t.Context()}
	got := make([]float64, 2)
	unit := []float64{1}
	half := []float64{0.5}
	if err := custom(sign).Dual(job, got[:1], nil, unit, unit, half); err != nil || math.Abs(got[0]-1.0/3) > 1e-3 {
		t.Errorf("the product is %g, want 1/3; error %v", got[0], err)
	}
	if err := custom(sign).Dual(job, got[:1], got[1:], unit, unit, half); !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("the gain gives error %v", err)
	}
}

func TestDualRefusesWhatIsNoGaussian(t *testing.T) {
	for name, pair := range map[string][3][]float64{
		"a negative variance":  {{-1}, {1}, {0}},
		"an infinite variance": {{1}, {math.Inf(1)}, {0}},
		"a cosine above 1":     {{1}, {4}, {2.001}},
		"NaN":                  {{1}, {1}, {math.NaN()}},
		"unequal lengths":      {{1}, {1, 1}, {0}},
	} {
		err := relu.Dual(&ntkcore.Job{Context: t.Context()}, []float64{0}, nil, pair[0], pair[1], pair[2])
		if !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("%s gives error %v", name, err)
		}
	}
}

// At a tiny variance the logistic function's values round to 1/2, but its slope is still 1/4.
func TestGainSurvivesTinyVariances(t *testing.T) {
	variances := []float64{0, 1e-40, 1e-24}
	products := make([]float64, len(variances))
	gains := make([]float64, len(variances))
	if err := custom(logistic).Dual(&ntkcore.Job{Context: t.Context()}, products, gains, variances, variances, make([]float64, 3)); err != nil {
		t.Fatal(err)
	}
	for i, gain := range gains {
		if !(math.Abs(gain-1.0/16) < 1e-10) {
			t.Errorf("at variance %g the gain is %.12g, want 1/16", variances[i], gain)
		}
	}
}
