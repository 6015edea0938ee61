package tabular

import (
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/testkit"
)

// sales returns a table whose target depends on a number, a level and the time of day. Its noise has the deviation 0.3.
func sales(n int, seed uint64) (table []Column, target []float64) {
	source := rand.New(rand.NewPCG(seed, 0))
	sizes, idle, shops, times := make([]float64, n), make([]float64, n), make([]string, n), make([]time.Time, n)
	for i := range n {
		shop := source.IntN(3)
		sizes[i], idle[i], shops[i] = math.Exp(3*source.NormFloat64()), source.NormFloat64(), []string{"North", "south ", "East"}[shop]
		times[i] = time.Unix(1.7e9+source.Int64N(30*86_400), 0).UTC()
		evening := float64(times[i].Hour() / 12)
		target = append(target, math.Log(sizes[i])/3+float64(shop)+2*evening+0.3*source.NormFloat64())
		if i%10 == 0 {
			idle[i] = math.NaN()
		}
	}
	return []Column{Numbers("size", sizes), Numbers("idle", idle), Levels("shop", shops), Times("sold", times), Numbers("one", make([]float64, n))}, target
}

func sized(target []float64) Column {
	var labels []string
	for _, value := range target {
		labels = append(labels, []string{"small", "usual", "large"}[int(min(max(value/1.5, 0), 2))])
	}
	return Levels("class", labels)
}

func TestARegressionKnowsItsErrorAndCoversNewRows(t *testing.T) {
	table, target := sales(200, 0)
	fresh, truth := sales(400, 1)
	model := testkit.Must(Fit(t.Context(), table, Numbers("y", target), Config{}))
	rmse := floats.Distance(testkit.Must(model.Means(t.Context(), fresh)), truth, 2) / math.Sqrt(400)
	intervals, covered := testkit.Must(model.Quantiles(t.Context(), fresh, 0.05, 0.95)), 0.0
	for i, value := range truth {
		if intervals.At(i, 0) <= value && value <= intervals.At(i, 1) {
			covered += 1.0 / 400
		}
	}
	if estimate, _ := model.Estimates(); rmse > 0.5 || math.Abs(estimate/rmse-1) > 0.25 || math.Abs(covered-0.9) > 0.08 {
		t.Errorf("RMSE %g, estimated %g, coverage %g", rmse, estimate, covered)
	}
	importances := testkit.Must(model.Importances(t.Context()))
	if importances["idle"] > 0.02 || importances["sold"] < 0.2 || model.ColumnKinds()["one"] != "constant" {
		t.Errorf("importances %v, kinds %v", importances, model.ColumnKinds())
	}
}

func TestClassesGetCalibratedProbabilitiesAndTheirWeights(t *testing.T) {
	table, target := sales(300, 0)
	fresh, values := sales(400, 1)
	model, truth := testkit.Must(Fit(t.Context(), table, sized(target), Config{})), sized(values)
	probabilities, loss := testkit.Must(model.Probabilities(t.Context(), fresh)), 0.0
	for i, label := range truth.Places {
		loss -= math.Log(probabilities.At(i, label)) / 400
	}
	if estimate, _ := model.Estimates(); loss > 0.6 || math.Abs(loss-estimate) > 0.15 || !slices.Equal(model.ClassNames(), truth.Texts) {
		t.Errorf("log loss %g, estimated %g, classes %v", loss, estimate, model.ClassNames())
	}
	weighted := testkit.Must(testkit.Must(Fit(t.Context(), table, sized(target), Config{ClassWeights: map[string]float64{"large": 3}})).Probabilities(t.Context(), fresh))
	testkit.CheckClose(t, "odds", []float64{weighted.At(0, 0) / weighted.At(0, 1)}, []float64{3 * probabilities.At(0, 0) / probabilities.At(0, 1)}, 1e-9)
}

// Only large arrays come from the allocator, which spoils those that are released.
func TestAModelKeepsWhatItNeedsAndIsSavedWhole(t *testing.T) {
	const rows, features = 40, 1700
	x := testkit.Normal(features, rows, 0)
	var table []Column
	for k := range features {
		table = append(table, Numbers(strconv.Itoa(k), x.RawRowView(k)))
	}
	model := testkit.Must(Fit(compute.WithJob(testkit.NewJob(t)), table, Numbers("y", x.RawRowView(0)), Config{}))
	path := filepath.Join(t.TempDir(), "model.ntk")
	testkit.Must(0, model.Save(path))
	predicted := func(m *Model) []float64 {
		means, deviations, err := m.Predict(t.Context(), table)
		return append(testkit.Must(means, err), deviations...)
	}
	testkit.CheckClose(t, "loaded", predicted(testkit.Must(Load(path))), predicted(model), 1e-12)
	if _, err := gp.Load(path); err == nil || !strings.Contains(err.Error(), "package tabular") {
		t.Errorf("gp.Load gave %v", err)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	table, values := sales(12, 0)
	target := Numbers("y", values)
	model := testkit.Must(Fit(t.Context(), table, target, Config{}))
	fit := func(table []Column, target Column, config Config) error {
		_, err := Fit(t.Context(), table, target, config)
		return err
	}
	predict := func(model *Model, table ...Column) error {
		_, err := model.Means(t.Context(), table)
		return err
	}
	_, noClasses := model.Probabilities(t.Context(), table)
	_, certain := model.Quantiles(t.Context(), table, 1)
	for words, err := range map[string]error{
		"at least one row":            fit(nil, target, Config{}),
		"has 12 cells":                fit(table, Numbers("y", values[:5]), Config{}),
		"none of Numbers":             fit([]Column{{Name: "x"}}, target, Config{}),
		"two columns are named":       fit([]Column{table[0], table[0]}, target, Config{}),
		"missing in row 0":            fit(table, table[1], Config{}),
		"Numbers or Levels":           fit(table, table[3], Config{}),
		"nothing to learn from":       fit(table[4:], target, Config{}),
		"only one class":              fit(table, Levels("y", slices.Repeat([]string{"a"}, 12)), Config{}),
		"no class of the target":      fit(table, table[2], Config{ClassWeights: map[string]float64{"West": 2}}),
		"+Inf, in row 0":              fit([]Column{Numbers("x", slices.Repeat([]float64{math.Inf(1)}, 12))}, target, Config{}),
		"lacks the column 'size'":     predict(model, table[1:]...),
		"fitted to it as a category":  predict(model, table[0], table[1], Numbers("shop", values), table[3]),
		"neither from Fit nor from L": predict(new(Model), table...),
		"has no classes":              noClasses,
		"strictly between":            certain,
	} {
		if !errors.Is(err, ntkcore.ErrInvalid) || !strings.Contains(err.Error(), words) {
			t.Errorf("want %q, got %v", words, err)
		}
	}
}

func TestReasonsAddUpAndARowFindsItself(t *testing.T) {
	table, target := sales(80, 0)
	model := testkit.Must(Fit(t.Context(), table, Numbers("y", target), Config{}))
	few, _ := sales(3, 0)
	explanation := testkit.Must(model.Explain(t.Context(), few))
	sums := slices.Repeat(explanation.Base, 3)
	for _, values := range explanation.Values {
		floats.Add(sums, values.RawMatrix().Data)
	}
	testkit.CheckClose(t, "sums", sums, testkit.Must(model.Means(t.Context(), few)), 1e-9)
	positions, _, err := model.SimilarRows(t.Context(), few, 1)
	if got := slices.Concat(testkit.Must(positions, err)...); !slices.Equal(got, []int{0, 1, 2}) {
		t.Errorf("nearest rows %v", got)
	}
	if warnings := model.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0].Message, "'one' (constant)") {
		t.Errorf("warnings %v", warnings)
	}
}

func TestTimesKeepTheFittedZonesHours(t *testing.T) {
	inZone := func(hours int) ([]Column, []float64) {
		table, target := sales(60, 0)
		for i, instant := range table[3].Instants {
			table[3].Instants[i] = instant.In(time.FixedZone("", 3600*hours))
		}
		table[3] = Times("sold", table[3].Instants)
		return table, target
	}
	table, target := inZone(9)
	moved, _ := inZone(-5)
	model := testkit.Must(Fit(t.Context(), table, Numbers("y", target), Config{}))
	testkit.CheckClose(t, "means", testkit.Must(model.Means(t.Context(), moved)), testkit.Must(model.Means(t.Context(), table)), 1e-12)
}
