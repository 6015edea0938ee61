package layerwise

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
)

// Network is some steps. It needs [Network.Fit] or [Network.Open], and is then safe for concurrent use.
type Network struct {
	Steps []Step
	IsNTK bool
	// Normalize scales each item's features to the length 1, unless they are 0.
	Normalize bool
	// Channels is the width of the input. Places is the number of an item's places, or 1 if that varies.
	Channels, Places int

	features int
}

// Step is one of this package's operations on the places of some items.
type Step interface {
	apply(p *pass, in state) (state, error)
}

// Items is the input of a Network. Its methods must be safe for concurrent use.
type Items interface {
	Len() int
	Places(item int) int
	// Read writes the channels of each place to the zeros that row returns for it.
	Read(item int, row func(place int) []float32)
	// Neighbors returns the links within an item. Only [Aggregate] asks for them.
	Neighbors(item int) Links
}

// The streams of a state.
const (
	covariance = iota
	tangent
)

// state is the features of the places of some items, a row for each.
type state struct {
	streams [2]sheet
	starts  []int // the items' first rows, and then the end
	// isWeighted says that Θ is the sum of both streams' products.
	isWeighted bool
}

func (s state) rows() int { return s.starts[len(s.starts)-1] }

func (s state) holds(own sheet) bool {
	return slices.ContainsFunc(s.streams[:], func(other sheet) bool { return len(other.Data) > 0 && &other.Data[0] == &own.Data[0] })
}

// pass takes one batch of items after the other through a network.
type pass struct {
	*Network
	job     *ntkcore.Job
	lanes   simd.Lanes
	storage storage
	items   Items

	batch   []int         // the positions of the current items
	result  linalg.Matrix // a row for each of those, or none
	emitted int           // its columns so far
	scales  []float64     // the factor that each item's features have been divided by
	sample  *sample       // for the first step that is not fitted
}

// newPass returns a pass in the job's memory.
func (n *Network) newPass(job *ntkcore.Job, items Items) (*pass, error) {
	be, err := compute.Backend(job.Options)
	if err != nil {
		return nil, err
	}
	return &pass{Network: n, job: job, lanes: be.Lanes(single), storage: storage{job: job}, items: items}, nil
}

// bandRows is how many rows one task takes through a step.
const bandRows = 8 * simd.StripRows

// inBands calls do for ranges of rows, on the job's threads.
func (p *pass) inBands(rows int, do func(first, end int)) error {
	return p.job.Parallel(rows, bandRows, func(first, end int) error {
		do(first, end)
		return nil
	})
}

// nextBatch returns how many of the items at some positions to take at once.
func (p *pass) nextBatch(positions []int) int {
	const batchPlaces = 1 << 13
	count, places := 1, p.items.Places(positions[0])
	for count < len(positions) && places+p.items.Places(positions[count]) <= batchPlaces {
		places += p.items.Places(positions[count])
		count++
	}
	return count
}

// run takes the items at some positions through all steps.
func (p *pass) run(batch []int) error {
	p.batch, p.emitted, p.scales = batch, 0, linalg.Ones(p.job, len(batch))
	input := state{starts: []int{0}}
	for _, item := range batch {
		input.starts = append(input.starts, input.rows()+p.items.Places(item))
	}
	values := p.storage.take(input.rows(), p.Channels)
	input.streams[covariance] = values
	err := p.job.ForEach(len(batch), 1, func(k int) {
		clear(values.Data[input.starts[k]*values.Stride : input.starts[k+1]*values.Stride])
		p.items.Read(batch[k], func(place int) []float32 { return values.row(input.starts[k] + place) })
	})
	if err != nil {
		return err
	}
	last, err := p.through(p.Steps, input)
	p.storage.give(last, input)
	p.storage.give(input)
	return err
}

// through applies some steps, and leaves the input's sheets to the caller.
func (p *pass) through(steps []Step, input state) (state, error) {
	current := input
	for _, step := range steps {
		next, err := step.apply(p, current)
		if err != nil {
			p.storage.give(current, input)
			return state{}, err
		}
		p.storage.give(current, input, next)
		current = next
	}
	return current, nil
}

// Features returns the width of the result.
func (n *Network) Features() int { return n.features }

var errOverflow = fault.Invalid("the features overflow; scale the input to about 1, lower weight_std, or aggregate by means")

// Transform writes each item's features to a row of dst, which may be padded. They depend on that item alone.
func (n *Network) Transform(job *ntkcore.Job, items Items, dst linalg.Matrix) error {
	job = job.Scope()
	defer job.Release()
	p, err := n.newPass(job, items)
	positions := job.Sequence(items.Len())
	for first := 0; first < len(positions) && err == nil; first += len(p.batch) {
		count := p.nextBatch(positions[first:])
		p.result = linalg.Block(dst, first, 0, count, dst.Cols)
		err = p.run(positions[first:][:count])
	}
	for i := 0; i < dst.Rows && n.Normalize; i++ {
		floats.Scale(1/cmp.Or(floats.Norm(linalg.Row(dst, i), 2), 1), linalg.Row(dst, i))
	}
	return err
}

// measure finds the width of the result, and whether the steps fit together, from an item of zeros.
func (n *Network) measure(job *ntkcore.Job) error {
	job = job.Scope()
	defer job.Release()
	p, err := n.newPass(job, blank{n.Places})
	if err != nil {
		return err
	}
	err = p.run([]int{0})
	n.features = p.emitted
	if errors.Is(err, errSampled) {
		return errMisfit
	}
	return err
}

var errMisfit = fault.Invalid("the landmarks do not suit the network")

// blank is one item of zeros.
type blank struct{ places int }

func (blank) Len() int                      { return 1 }
func (b blank) Places(int) int              { return b.places }
func (blank) Read(int, func(int) []float32) {}
func (b blank) Neighbors(int) Links         { return Sum(b.places, 1).repeated(b.places) }

// Emit appends the features of all places to the result.
type Emit struct {
	// Leading, unless 0, keeps only the first features of each stream.
	Leading int
}

// MostFeatures limits the width of a result, and of each place's features.
const MostFeatures = 1 << 22

func errTooWide(features int) error {
	return fault.Invalid("the network needs %s features at this width, and the limit is %s; lower the width, or pool more", fault.Count(features), fault.Count(MostFeatures))
}

func (e Emit) apply(p *pass, in state) (state, error) {
	for stream, own := range in.streams {
		if stream == covariance && p.IsNTK && !in.isWeighted {
			continue
		}
		first, places, columns := p.emitted, in.starts[1], own.columns
		if e.Leading > 0 {
			columns = min(columns, e.Leading)
		}
		if p.emitted += places * columns; p.emitted > MostFeatures {
			return state{}, errTooWide(p.emitted)
		}
		for i := range p.result.Rows * places {
			dst := linalg.Row(p.result, i/places)[first+i%places*columns:][:columns]
			widen(dst, own.row(i)[:columns])
			floats.Scale(p.scales[i/places], dst)
			if !linalg.AllFinite(dst) {
				return state{}, errOverflow
			}
		}
	}
	return in, nil
}

// Branch is some steps that end with an [Emit], after which the network goes on from where they began.
type Branch []Step

func (b Branch) apply(p *pass, in state) (state, error) {
	last, err := p.through(b, in)
	p.storage.give(last, in)
	return in, err
}
