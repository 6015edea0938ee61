package network_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/network"
)

// listeningJob returns a job that collects its warnings.
func listeningJob(t *testing.T) (*ntkcore.Job, *[]ntkcore.Warning) {
	var warnings []ntkcore.Warning
	listen := func(w ntkcore.Warning) { warnings = append(warnings, w) }
	return &ntkcore.Job{Context: t.Context(), OnWarning: listen}, &warnings
}

func TestSeriesMatchClosedForms(t *testing.T) {
	const both = network.BiasStd | network.WeightStd
	for kind, f := range map[network.ActivationKind]func(float64) float64{
		network.Erf: math.Erf, network.Sin: math.Sin, network.GELU: geluOf,
	} {
		for _, scale := range []float64{1e-9, 1.5} {
			x := awkwardRows(6, scale)
			closed := network.FullyConnected(2, network.Activation{Kind: kind}, 1, 0.2*scale)
			series := network.FullyConnected(2, custom(f), 1, 0.2*scale)
			want, wantDerivatives, _ := ntkcore.GramDerivatives(t.Context(), closed.NTK().WithDerivatives(both), x, nil)
			got, gotDerivatives, err := ntkcore.GramDerivatives(t.Context(), series.NTK().WithDerivatives(both), x, nil)
			if err != nil {
				t.Fatal(err)
			}
			// The terms left out hold 1e-10, which a derivative multiplies by their order.
			assertClose(t, fmt.Sprint(kind, " at ", scale), got, want, 1e-9)
			for i := range wantDerivatives {
				assertClose(t, fmt.Sprint(kind, " at ", scale, " derivative ", i), gotDerivatives[i], wantDerivatives[i], 1e-7)
			}
		}
	}
}

func TestOnePreparedSetServesSidesOfAnyLength(t *testing.T) {
	kernel := network.FullyConnected(2, custom(math.Erf), 1, 0.1).NTK()
	closed := network.FullyConnected(2, network.Activation{Kind: network.Erf}, 1, 0.1)
	x := randomRows(5, 0.4, 1)
	left := must(kernel.Prepare(&ntkcore.Job{Context: t.Context()}, must(dataset.Of(x))))
	var group sync.WaitGroup
	for _, scale := range []float64{0.01, 0.4, 2} {
		group.Go(func() {
			job := &ntkcore.Job{Context: t.Context()}
			y := randomRows(3, scale, 2)
			right := must(kernel.Prepare(job, must(dataset.Of(y))))
			_, want := plainGrams(closed, x, y)
			// Cutting the series to the shorter side would leave 1e-8 or more.
			assertClose(t, "X against Y", fill(job, must(left.Against(job, right))), want, 2e-10)
			assertClose(t, "Y against X", fill(job, must(right.Against(job, left))), want.T(), 2e-10)
		})
	}
	group.Wait()
}

func TestASlowSeriesWarnsOnce(t *testing.T) {
	x := must(dataset.Of(randomRows(3, 1, 1)))
	for name, test := range map[string]struct {
		activation network.Activation
		weightStd  float64
		warnings   int
	}{
		"smooth": {tanh, 1, 0},
		"large":  {tanh, 1e12, 1},
		"kink":   {custom(math.Abs), 1, 1},
		"steep":  {custom(func(u float64) float64 { return math.Tanh(1e4 * u) }), 1, 1},
		"cusp":   {custom(math.Cbrt), 1, 1},
		"single": {custom(func(u float64) float64 { return float64(float32(math.Sin(u))) }), 1, 1},
	} {
		job, warnings := listeningJob(t)
		_, err := ntkcore.Within(job, network.FullyConnected(2, test.activation, test.weightStd, 0).NTK(), x)
		if err != nil || len(*warnings) != test.warnings {
			t.Errorf("%s: error %v, warnings %v", name, err, *warnings)
		}
		for _, w := range *warnings {
			if w.Kind != compute.Inaccurate || !strings.Contains(w.Message, "relative error of about") {
				t.Errorf("%s: warning %v", name, w)
			}
		}
	}
}

func TestAJumpHasNoNTK(t *testing.T) {
	for name, test := range map[string]struct {
		f     func(float64) float64
		place string
	}{
		"sign":              {sign, "near 0,"},
		"step":              {func(u float64) float64 { return max(sign(u-0.5), 0) }, "near 0.5,"},
		"against the slope": {func(u float64) float64 { return u - 0.004*sign(u+1) }, "near -1,"},
	} {
		_, err := ntkcore.Gram(t.Context(), network.FullyConnected(1, custom(test.f), 1, 0).NTK(), randomRows(3, 1, 1), nil)
		if !errors.Is(err, ntkcore.ErrInvalid) || !strings.Contains(err.Error(), test.place) ||
			!strings.Contains(err.Error(), "not square-integrable") {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

// E[sign(u) sign(v)] = (2/π) asin(cosine), whose series leaves 2% at cosine 1.
func TestAJumpHasAnNNGP(t *testing.T) {
	x := randomRows(2, 1, 1)
	job, warnings := listeningJob(t)
	kernel := network.FullyConnected(1, custom(sign), 1, 0).NNGP()
	got := fill(job, must(ntkcore.Within(job, kernel, must(dataset.Of(x))))).At(0, 1)
	linear, _ := plainGrams(network.FullyConnected(0, relu, 1, 0), x, x)
	cosine := linear.At(0, 1) / math.Sqrt(linear.At(0, 0)*linear.At(1, 1))
	if want := 2 / math.Pi * math.Asin(cosine); math.Abs(got-want) > 1e-3 {
		t.Errorf("the NNGP is %g, want %g", got, want)
	}
	if len(*warnings) != 1 || !strings.Contains((*warnings)[0].Message, "about 2e-02") {
		t.Errorf("warnings %v", *warnings)
	}
}
