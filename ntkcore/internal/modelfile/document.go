// Package modelfile stores a model as a [Document]: named fields in JSON, and arrays beside them.
// The same document goes to a file, and to Python. docs/model-format.md has the format.
package modelfile

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Document is JSON in which each large array is a [Ref] to one of Arrays.
type Document struct {
	JSON   []byte
	Arrays []Array
}

// Array holds floats or, if IsInts, integers.
type Array struct {
	IsInts bool
	Floats []float64
	Ints   []int64
}

// Ref stands for one of a document's arrays, which holds its entries row by row.
type Ref struct {
	Array int   `json:"array"`
	Shape []int `json:"shape"`
}

// Rows stands for a table: either Dense or, in compressed sparse rows, the other fields.
type Rows struct {
	Dense    *Ref `json:"dense,omitempty"`
	Features int  `json:"features,omitempty"`
	Starts   *Ref `json:"starts,omitempty"`
	Columns  *Ref `json:"columns,omitempty"`
	Values   *Ref `json:"values,omitempty"`
}

// Float is a number that may be infinite. JSON has no such numbers, so they are strings such as "+Inf".
type Float float64

// MarshalJSON implements [json.Marshaler].
func (f Float) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(f), 0) || math.IsNaN(float64(f)) {
		return json.Marshal(fmt.Sprint(float64(f)))
	}
	return json.Marshal(float64(f))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Float) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	*f = Float(value)
	return err
}
