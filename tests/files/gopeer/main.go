// Command gopeer is a Go user of fastntk, for the Python tests of model files. It reads a request
// in JSON, fits and saves a model or else loads one, and prints its predictions for the request's rows.
package main

import (
	"context"
	"encoding/json"
	"log"
	"math"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/gp"
	"fastntk/ntkcore/tabular"
)

type request struct {
	Path string
	// Fit says to fit to the rows. The target is Y or, if there are any, the Labels.
	Fit    bool
	Y      []float64
	Labels []string
	// The rows are either X or the Table.
	X     [][]float64
	Table []column
}

type column struct {
	Name    string
	Numbers []*float64
	Levels  []string
	Texts   []string
	Times   []time.Time
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	var r request
	must(0, json.NewDecoder(os.Stdin).Decode(&r))
	predict := r.predictTable
	if r.X != nil {
		predict = r.predictRows
	}
	must(0, json.NewEncoder(os.Stdout).Encode(predict(context.Background())))
}

func (r request) predictRows(ctx context.Context) [][]float64 {
	x := mat.NewDense(len(r.X), len(r.X[0]), slices.Concat(r.X...))
	var model *gp.Model
	if r.Fit {
		classes := slices.Compact(slices.Sorted(slices.Values(r.Labels)))
		for _, label := range r.Labels {
			r.Y = append(r.Y, float64(slices.Index(classes, label)))
		}
		model = must(gp.Fit(ctx, x, mat.NewVecDense(len(r.Y), r.Y), gp.Config{Classes: classes}))
		must(0, model.Save(r.Path))
	} else {
		model = must(gp.Load(r.Path))
	}
	if len(model.ClassNames()) > 0 {
		return [][]float64{must(model.Probabilities(ctx, x)).RawMatrix().Data}
	}
	means, deviations, err := model.Predict(ctx, x)
	return [][]float64{must(means, err).RawMatrix().Data, deviations.RawMatrix().Data}
}

func (r request) predictTable(ctx context.Context) [][]float64 {
	var table []tabular.Column
	for _, c := range r.Table {
		table = append(table, c.typed())
	}
	var model *tabular.Model
	if r.Fit {
		target := tabular.Numbers("y", r.Y)
		if r.Labels != nil {
			target = tabular.Levels("y", r.Labels)
		}
		model = must(tabular.Fit(ctx, table, target, tabular.Config{}))
		must(0, model.Save(r.Path))
	} else {
		model = must(tabular.Load(r.Path))
	}
	if len(model.ClassNames()) > 0 {
		return [][]float64{must(model.Probabilities(ctx, table)).RawMatrix().Data}
	}
	var results [][]float64
	for _, target := range model.Targets() {
		means, deviations, err := target.Predict(ctx, table)
		results = append(results, must(means, err), deviations, must(target.Quantiles(ctx, table, 0.05, 0.95)).RawMatrix().Data)
	}
	return results
}

func (c column) typed() tabular.Column {
	switch {
	case c.Levels != nil:
		return tabular.Levels(c.Name, c.Levels)
	case c.Texts != nil:
		return tabular.Texts(c.Name, c.Texts)
	case c.Times != nil:
		return tabular.Times(c.Name, c.Times)
	}
	numbers := slices.Repeat([]float64{math.NaN()}, len(c.Numbers))
	for i, number := range c.Numbers {
		if number != nil {
			numbers[i] = *number
		}
	}
	return tabular.Numbers(c.Name, numbers)
}
