// Command go fits a regression to a CSV file whose last column is the target, and
// tests it on every fourth row:
//
//	go run ./examples/go concrete.csv
package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"fastntk/ntkcore/gp"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./examples/go FILE.csv")
	}
	table, err := read(os.Args[1])
	if err != nil {
		log.Fatalf("%s must hold a header and then numbers, separated by commas: %v", os.Args[1], err)
	}
	standardizeFeatures(table)
	x, y := split(table, func(row int) bool { return row%4 != 0 })
	xTest, yTest := split(table, func(row int) bool { return row%4 == 0 })

	for _, neighbors := range []int{0, 63} {
		model, err := gp.Fit(context.Background(), x, y, gp.Config{Neighbors: neighbors})
		if err != nil {
			log.Fatal(err)
		}
		means, deviations, err := model.Predict(context.Background(), xTest)
		if err != nil {
			log.Fatal(err)
		}
		rmse, covered := score(means, deviations, yTest)
		fmt.Printf("neighbours %2d: RMSE %.3g, and the 95%% intervals cover %.0f%%\n", neighbors, rmse, 100*covered)
	}
}

func read(path string) (*mat.Dense, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(records) < 3 || len(records[0]) < 2 {
		return nil, fmt.Errorf("it has fewer than two rows or columns")
	}
	table := mat.NewDense(len(records)-1, len(records[0]), nil)
	for i, record := range records[1:] {
		for j, field := range record {
			value, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
			if err != nil {
				return nil, fmt.Errorf("row %d: %w", i+1, err)
			}
			table.Set(i, j, value)
		}
	}
	return table, nil
}

func standardizeFeatures(table *mat.Dense) {
	_, columns := table.Dims()
	for j := range columns - 1 {
		column := mat.Col(nil, j, table)
		mean, deviation := stat.MeanStdDev(column, nil)
		for i, value := range column {
			table.Set(i, j, (value-mean)/max(deviation, math.SmallestNonzeroFloat64))
		}
	}
}

// split returns the features and the target of some rows.
func split(table *mat.Dense, wanted func(row int) bool) (x, y mat.Matrix) {
	rows, columns := table.Dims()
	var values []float64
	for i := range rows {
		if wanted(i) {
			values = append(values, table.RawRowView(i)...)
		}
	}
	count := len(values) / columns
	part := mat.NewDense(count, columns, values)
	return part.Slice(0, count, 0, columns-1), part.ColView(columns - 1)
}

func score(means, deviations, truth mat.Matrix) (rmse, covered float64) {
	n, _ := truth.Dims()
	squares := 0.0
	for i := range n {
		miss := means.At(i, 0) - truth.At(i, 0)
		squares += miss * miss
		if math.Abs(miss) <= 1.96*deviations.At(i, 0) {
			covered++
		}
	}
	return math.Sqrt(squares / float64(n)), covered / float64(n)
}
