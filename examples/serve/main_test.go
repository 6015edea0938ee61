package main

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"fastntk/ntkcore/tabular"
)

// stored holds models that Python fitted, and what it predicted for some rows; see tests/stored/write_files.py.
const stored = "../../tests/stored/model-file-1/"

func post(t *testing.T, name, body string) *httptest.ResponseRecorder {
	model, err := tabular.Load(stored + name + ".ntk")
	if err != nil {
		t.Fatal(err)
	}
	response := httptest.NewRecorder()
	handler(model)(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	return response
}

func TestItAnswersAsPythonDid(t *testing.T) {
	var exchanges map[string]struct {
		Rows    json.RawMessage
		Answers []answer
	}
	text, err := os.ReadFile(stored + "served.json")
	if err := errors.Join(err, json.Unmarshal(text, &exchanges)); err != nil || len(exchanges) != 2 {
		t.Fatal(err)
	}
	isClose := func(a, b float64) bool { return scalar.EqualWithinAbsOrRel(a, b, 1e-9, 1e-9) }
	for name, exchange := range exchanges {
		var got []answer
		body := post(t, name, string(exchange.Rows)).Body.Bytes()
		err := json.Unmarshal(body, &got)
		if err != nil || !slices.EqualFunc(got, exchange.Answers, func(a, b answer) bool { return maps.EqualFunc(a, b, isClose) }) {
			t.Errorf("%s: got %s, want %v", name, body, exchange.Answers)
		}
	}
}

func TestItNamesWhatARequestLacks(t *testing.T) {
	response := post(t, "prices", `[{"area": 80}]`)
	if response.Code != http.StatusBadRequest || !strings.Contains(response.Body.String(), `lacks "town"`) {
		t.Errorf("got %d: %s", response.Code, response.Body)
	}
}

func TestItReadsCellsAsPandasWritesThem(t *testing.T) {
	want := post(t, "prices", `[{"area": 1, "town": "7", "listed": "2025-02-01T00:00:00Z"}]`).Body.String()
	for _, listed := range []string{"2025-02-01", "2025-02-01T00:00:00.000"} {
		if got := post(t, "prices", `[{"area": true, "town": 7, "listed": "`+listed+`"}]`); got.Code != http.StatusOK || got.Body.String() != want {
			t.Errorf("%s: got %s, want %s", listed, got.Body, want)
		}
	}
}
