package layerwise

import "fastntk/ntkcore"

// Blueprint is a kernel that has layerwise features.
type Blueprint interface {
	// FitInput checks rows, of which there are some, and says how those like them enter a network of this width.
	FitInput(job *ntkcore.Job, x ntkcore.Data, width int) (Input, error)
	// Network returns one that is not fitted yet, with up to width landmarks in each layer.
	Network(input Input, width int) *Network
	// Items checks rows, and returns them in memory from job.
	Items(job *ntkcore.Job, x ntkcore.Data, input Input) (Items, error)
}

// Input is what the nodes of graphs have. Images need none.
type Input struct {
	// Form says that in words.
	Form string `json:"form,omitempty"`
	// Features is their number, or 0 for labels.
	Features int `json:"features,omitempty"`
	// Labels are the most frequent ones, in rising order.
	Labels []float64 `json:"labels,omitempty"`
}

// Grids are items with as many places each. Values returns the channels of one place after the other.
type Grids struct {
	Count, Size int
	Values      func(item int) []float64
}

// Len implements [Items].
func (g Grids) Len() int { return g.Count }

// Places implements [Items].
func (g Grids) Places(int) int { return g.Size }

// Neighbors implements [Items]. A grid has none.
func (Grids) Neighbors(int) Links { return Links{} }

// Read implements [Items].
func (g Grids) Read(item int, row func(place int) []float32) {
	values := g.Values(item)
	channels := len(values) / g.Size
	for place := range g.Size {
		narrow(row(place), values[place*channels:][:channels])
	}
}
