// Command serve answers HTTP requests with a table's model, such as one that Python has fitted and saved:
//
//	TabularRegressor().fit(frame, price).save("prices.ntk")
//
//	go run ./examples/serve prices.ntk
//	curl localhost:8080 -d '[{"area": 80, "town": "Rye", "listed": "2025-03-01"}]'
//
// A request is a list of rows, in which null is a missing cell.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"os"
	"strconv"
	"time"

	"fastntk/ntkcore/tabular"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./examples/serve MODEL")
	}
	model, err := tabular.Load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: "localhost:8080", Handler: handler(model), ReadTimeout: time.Minute}
	log.Printf("listening on %s", server.Addr)
	log.Fatal(server.ListenAndServe())
}

type row map[string]json.RawMessage

// answer is what the model says of one row: a mean and a deviation, or the classes' probabilities.
type answer map[string]float64

func handler(model *tabular.Model) http.HandlerFunc {
	const mostBytes = 10 << 20
	return func(w http.ResponseWriter, request *http.Request) {
		answers, err := respond(request.Context(), model, http.MaxBytesReader(w, request.Body, mostBytes))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(answers); err != nil {
			log.Print(err)
		}
	}
}

func respond(ctx context.Context, model *tabular.Model, body io.Reader) ([]answer, error) {
	var rows []row
	if err := json.NewDecoder(body).Decode(&rows); err != nil {
		return nil, fmt.Errorf("the request must be a list of rows in JSON: %w", err)
	}
	table, err := readTable(model.ColumnKinds(), rows)
	if err != nil {
		return nil, err
	}
	if len(model.ClassNames()) > 0 {
		return classify(ctx, model, table)
	}
	means, deviations, err := model.Predict(ctx, table)
	answers := make([]answer, len(means))
	for i := range answers {
		answers[i] = answer{"mean": means[i], "deviation": deviations[i]}
	}
	return answers, err
}

func classify(ctx context.Context, model *tabular.Model, table []tabular.Column) ([]answer, error) {
	probabilities, err := model.Probabilities(ctx, table)
	if err != nil {
		return nil, err
	}
	answers := make([]answer, probabilities.RawMatrix().Rows)
	for i := range answers {
		answers[i] = answer{}
		for class, name := range model.ClassNames() {
			answers[i][name] = probabilities.At(i, class)
		}
	}
	return answers, nil
}

// readTable returns the columns that the model uses.
func readTable(kinds map[string]string, rows []row) (table []tabular.Column, err error) {
	for name, kind := range kinds {
		var columnErr error
		switch kind {
		case "number":
			var numbers []float64
			numbers, columnErr = cells(rows, name, readNumber)
			table = append(table, tabular.Numbers(name, numbers))
		case "category", "text":
			var levels []string
			levels, columnErr = cells(rows, name, func(text string) (string, error) { return text, nil })
			table = append(table, tabular.Texts(name, levels)) // which serves for a category too
		case "time":
			var times []time.Time
			times, columnErr = cells(rows, name, readTime)
			table = append(table, tabular.Times(name, times))
		}
		err = errors.Join(err, columnErr)
	}
	return table, err
}

// cells reads one column of the rows, from the text of each cell. That of a null is empty.
func cells[T any](rows []row, name string, read func(text string) (T, error)) ([]T, error) {
	values := make([]T, len(rows))
	for i, row := range rows {
		cell, found := row[name]
		if !found {
			return nil, fmt.Errorf("row %d lacks %q; give null if it is unknown", i, name)
		}
		var text string
		if json.Unmarshal(cell, &text) != nil { // a number or a truth value
			text = string(cell)
		}
		var err error
		if values[i], err = read(text); err != nil {
			return nil, fmt.Errorf("row %d, %q: %w", i, name, err)
		}
	}
	return values, nil
}

func readNumber(text string) (float64, error) {
	if value, found := map[string]float64{"": math.NaN(), "false": 0, "true": 1}[text]; found {
		return value, nil
	}
	return strconv.ParseFloat(text, 64)
}

// readTime reads ISO 8601. A time without a zone counts as UTC.
func readTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if instant, err := time.Parse(layout, text); err == nil || text == "" {
			return instant, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is no time in ISO 8601", text)
}
