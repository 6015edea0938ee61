package ensemble_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/testkit"
	"fastntk/ntkcore/tabular"
)

func twoColumns(x mat.Matrix) []tabular.Column {
	return []tabular.Column{tabular.Numbers("u", mat.Col(nil, 0, x)), tabular.Numbers("v", mat.Col(nil, 1, x))}
}

// An expert with a tiny share is computed, and one with a share of 0 is skipped. Both must give the same means.
func TestSkippingAnExpertWithoutAShareChangesNoMean(t *testing.T) {
	x := testkit.Normal(80, 2, 0)
	skewed := mat.Col(nil, 0, x)
	for i, u := range skewed {
		skewed[i] = math.Exp(2*u + math.Sin(3*x.At(i, 1)))
	}
	fitted := testkit.Must(tabular.Fit(t.Context(), twoColumns(x), tabular.Numbers("y", skewed), tabular.Config{}))
	model := (*ensemble.Handle)(fitted).Model()
	if len(model.Experts) < 2 {
		t.Fatalf("the test needs several experts, but the model has %d", len(model.Experts))
	}
	// With residuals, as after a large fit, each expert makes two predictions.
	for k, expert := range model.Experts {
		expert.Residuals = testkit.Normal(model.Rows.Len(), 1, uint64(2+k)).RawMatrix()
	}
	model.Average.Shares = make([]float64, 2*len(model.Experts)+1)

	shares, rows := model.Average.Shares, twoColumns(testkit.Normal(20, 2, 1))
	meansWith := func(only int, others float64) []float64 {
		for k := range shares {
			shares[k] = others
		}
		shares[only] = 1
		return testkit.Must(fitted.Means(t.Context(), rows))
	}
	for only := range shares {
		got, want := meansWith(only, 0), meansWith(only, 1e-100)
		testkit.CheckClose(t, fmt.Sprintf("the means with share %d alone", only), got, want, 1e-12)
	}
}
