package layerwise

import (
	"errors"
	"math/rand/v2"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/tile"
)

// learner is a step with a matrix for each stream, which it learns from a sample of its input.
type learner interface {
	Step
	matrices() *[2]linalg.Matrix
	// sampleRows returns how many places it wants to see.
	sampleRows() int
	// fit sets the matrices, in memory from job. The pass serves for temporaries.
	fit(job *ntkcore.Job, p *pass, sample [2]sheet) error
	// prepare lays the matrices out for apply.
	prepare(job *ntkcore.Job) error
}

// learners returns those among some steps, in the order in which a pass meets them.
func learners(steps []Step) (all []learner) {
	for _, step := range steps {
		switch step := step.(type) {
		case learner:
			all = append(all, step)
		case Branch:
			all = append(all, learners(step)...)
		case Residual:
			all = append(all, learners(step)...)
		}
	}
	return all
}

// Fit learns one step after the other, from the first items, which should be in a random order.
func (n *Network) Fit(job *ntkcore.Job, items Items, seed gaussian.Seed) error {
	all, source := learners(n.Steps), seed.Source()
	for k, step := range all {
		if err := n.fitStep(job, step, items, source); err != nil {
			return err
		}
		job.Report(ntkcore.Progress{Stage: "Landmarks", Unit: "steps", Done: k + 1, Total: len(all)})
	}
	return n.measure(job)
}

func (n *Network) fitStep(job *ntkcore.Job, step learner, items Items, source *rand.Rand) error {
	const fewestItems = 64 // which the sample comes from, if there are that many
	scope := job.Scope()
	defer scope.Release()
	p, err := n.newPass(scope, items)
	if err != nil {
		return err
	}
	wanted := step.sampleRows()
	p.sample = &sample{wanted: wanted, perItem: tile.Count(wanted, min(items.Len(), fewestItems)), source: source}
	for rest := scope.Sequence(items.Len()); len(rest) > 0 && p.sample.rows < wanted; rest = rest[len(p.batch):] {
		if err := p.run(rest[:p.nextBatch(rest)]); !errors.Is(err, errSampled) {
			return err
		}
	}
	if err := step.fit(job, p, p.sample.taken()); err != nil {
		return err
	}
	return step.prepare(job)
}

// sample collects random places of the input of one step.
type sample struct {
	streams               [2]sheet
	rows, wanted, perItem int
	source                *rand.Rand
}

// errSampled ends a pass at the first step that is not fitted.
var errSampled = errors.New("a step is not fitted")

// offer adds some places of each item to the sample, and returns errSampled.
func (p *pass) offer(in state) error {
	s := p.sample
	if s == nil {
		return errSampled
	}
	if s.rows == 0 {
		for stream, own := range in.streams {
			s.streams[stream] = newSheet(p.job, s.wanted, own.columns)
		}
	}
	for k, first := range in.starts[:len(in.starts)-1] {
		left, needed := in.starts[k+1]-first, min(s.perItem, s.wanted-s.rows)
		for i := first; left > 0 && needed > 0; i, left = i+1, left-1 {
			if s.source.IntN(left) >= needed {
				continue
			}
			for stream, own := range in.streams {
				copy(s.streams[stream].words(s.rows), own.words(i))
			}
			s.rows++
			needed--
		}
	}
	return errSampled
}

func (s *sample) taken() [2]sheet {
	for stream := range s.streams {
		s.streams[stream].rows = s.rows
	}
	return s.streams
}

// Record is what a Network has learned, as a document holds it: the matrix of each stream, for each step that has them.
type Record []stepRecord

type stepRecord struct {
	Covariance *modelfile.Ref `json:"covariance,omitempty"`
	Tangent    *modelfile.Ref `json:"tangent,omitempty"`
}

// Describe returns the record of a fitted network.
func (n *Network) Describe(w *modelfile.Writer) Record {
	r := Record{}
	for _, step := range learners(n.Steps) {
		r = append(r, stepRecord{w.Matrix(step.matrices()[covariance]), w.Matrix(step.matrices()[tangent])})
	}
	return r
}

// Open takes the place of Fit, unless the reader then has an error.
func (n *Network) Open(in *modelfile.Reader, r Record) {
	all := learners(n.Steps)
	in.Require(len(r) == len(all), "its network has %d steps with landmarks, and needs %d", len(r), len(all))
	for k := 0; k < len(all) && in.Err() == nil; k++ {
		*all[k].matrices() = [2]linalg.Matrix{in.Matrix(r[k].Covariance), in.Matrix(r[k].Tangent)}
		in.Keep(all[k].prepare(in.Job))
	}
	if in.Err() == nil {
		in.Keep(n.measure(in.Job))
	}
}
