package warped

import (
	"errors"
	"slices"
	"sync"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/optimize"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// TrainingSet is the data from which one kernel is learned, and how.
type TrainingSet struct {
	// Data are some of the Layout's rows, with standardised targets and a typical weight of 1.
	Data gaussian.Observations
	// AreCounts says that the weights count copies, which mostly share their noise.
	AreCounts bool
	// BlockRows is the most rows that count together. More are cut, in their order, into equal blocks
	// that count as independent, so the time is linear in the rows and quadratic in this. 700 works well.
	BlockRows int
	// Steps is how often the loss is evaluated at most. About 20 work best: more overfit.
	Steps int
	Classes
	// LogLoss, for classes only, minimises the leave-one-out log loss in the place of the negative
	// log evidence. A step then takes twice as long.
	LogLoss bool
}

// Classes, unless it is zero, says that the targets are the indicators of classes, less their Means and
// divided by one Scale. Of two classes, only the second has one.
type Classes struct {
	Means []float64
	Scale float64
}

func (c Classes) count() int {
	if len(c.Means) == 1 {
		return 2
	}
	return len(c.Means)
}

func (s TrainingSet) check(layout *Layout) error {
	data, n := s.Data, s.Data.Len()
	switch {
	case data.X.IsSparse() || data.X.Features() != len(layout.numbers)+len(layout.categories):
		return fault.Invalid("a training set needs dense rows with the layout's columns")
	case n < 1 || data.Y.Cols < 1 || data.Y.Stride != data.Y.Cols || s.BlockRows < 1 || s.Steps < 0:
		return fault.Invalid("a training set needs rows, unpadded targets, a positive BlockRows and no negative Steps")
	case (s.LogLoss || len(s.Means) > 0) && len(s.Means) != data.Y.Cols:
		return fault.Invalid("classes, which the log loss needs, must have a mean for each target")
	case slices.ContainsFunc(data.Weights, func(weight float64) bool { return !(weight > 0) }):
		return fault.Invalid("the weights must be positive; to ignore a row, drop it")
	}
	return errors.Join(
		fault.CheckSize("Y", data.Y.Data, n, data.Y.Cols),
		fault.CheckSize("Weights", data.Weights, n, 1),
		fault.CheckSize("Copies", data.Copies, n, 1),
		fault.CheckSize("Scatter", data.Scatter, n, 1),
	)
}

// sharedShare returns the part of the noise that copies are first taken to share, or 0 if that makes no difference.
func (s TrainingSet) sharedShare() float64 {
	switch {
	case !s.Data.ShowsBothNoises():
		return 0
	case s.AreCounts:
		return 0.8
	}
	return 0.1
}

func (s TrainingSet) blocks() (blocks []gaussian.Observations) {
	all, n := s.Data, s.Data.Len()
	count := tile.Count(n, min(s.BlockRows, n))
	for k := range count {
		first, end, y := k*n/count, (k+1)*n/count, all.Y
		y.Rows = end - first
		y.Data = y.Data[first*y.Cols : end*y.Cols]
		blocks = append(blocks, gaussian.Observations{
			X: all.X.Slice(first, end), Y: y,
			Weights: all.Weights[first:end], Copies: all.Copies[first:end], Scatter: all.Scatter[first:end],
		})
	}
	return blocks
}

// levelGain is the gain, in three steps together, below which a search ends.
const levelGain = 0.3

// learner is the search for the kernel of one TrainingSet.
type learner struct {
	sync.Mutex
	*parameters
	loss      loss
	blocks    []gaussian.Observations
	search    *optimize.Search
	gradient  []float64
	stepsLeft int
	scale     float64 // the best factor on the covariance, at the best point so far
}

func newLearner(layout *Layout, set TrainingSet) *learner {
	l := &learner{
		parameters: newParameters(layout, set.count(), set.sharedShare()),
		loss:       newLoss(set),
		blocks:     set.blocks(),
		stepsLeft:  set.Steps,
		scale:      1,
	}
	l.search = optimize.NewSearch(make([]float64, len(l.spreads)), l.variances(l.loss.information(set.Data)), optimize.Bounds{})
	l.gradient = make([]float64, len(l.search.Trial))
	return l
}

// evaluate returns the loss at a point, with the prior, and the best factor on the covariance. It leaves the gradient.
func (l *learner) evaluate(w *workspace, point []float64) (value, scale float64) {
	s, sum := l.at(point), l.newState()
	for _, block := range l.blocks {
		part, blockScale := w.evaluate(l.loss, block, s, sum)
		value += part
		scale += blockScale / float64(len(l.blocks))
	}
	l.chain(l.gradient, s, sum)
	return value + l.addPrior(point, l.gradient), scale
}

func (l *learner) step(w *workspace) error {
	l.Lock()
	defer l.Unlock()
	if l.stepsLeft == 0 {
		return nil
	}
	l.stepsLeft--
	value, scale := l.evaluate(w, l.search.Trial)
	if l.search.Tell(value, l.gradient) {
		l.scale = scale
	}
	switch {
	case len(l.search.Values) == 0:
		return fault.Invalid("the loss is not finite at the start; check that the targets are standardised and not all 0")
	case l.search.IsLevel(levelGain):
		l.stepsLeft = 0
	}
	return nil
}

func (l *learner) result() gaussian.Prior {
	s := l.at(l.search.Best)
	for column, levels := range l.layout.categories {
		s.Categories[column].NewLength = levels.newLength(s.Categories[column].Lengths)
	}
	// On targets without noise, the amplitudes outgrow any fixed floor.
	_, additive := s.spanWeights()
	variance := s.Plain*(1+s.InputBias*s.InputBias) + s.Biased + s.Smooth + s.Product + additive
	noises := l.loss.noises(s)
	own := max(noises.Noise, gaussian.NoiseFloor*variance)
	return gaussian.Prior{Amplitude: l.scale, Kernel: &s.Kernel, Noise: l.scale * own, Shared: l.scale * noises.Shared}
}

// workspacesFor returns one for each thread that the learners can keep busy.
func workspacesFor(job *ntkcore.Job, learners []*learner) (chan *workspace, error) {
	be, err := simd.ByName(job.Options.Backend)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	rows, targets, logLoss := 0, 0, false
	for _, l := range learners {
		largest := l.blocks[len(l.blocks)-1]
		rows = max(rows, largest.Len())
		targets = max(targets, largest.Y.Cols)
		logLoss = logLoss || l.loss.logLoss
	}
	free := make(chan *workspace, min(compute.Threads(job.Options), len(learners)))
	for range cap(free) {
		free <- newWorkspace(job, be, &learners[0].newState().Kernel, rows, targets, logLoss)
	}
	return free, nil
}

// Learn returns a prior for each training set, whose kernel is a [*Kernel]. The searches take
// turns on the threads, and the results do not depend on those.
func Learn(job *ntkcore.Job, layout *Layout, sets []TrainingSet) (priors []gaussian.Prior, err error) {
	if layout == nil || len(layout.numbers)+len(layout.categories) == 0 {
		return nil, fault.Invalid("the layout must come from NewLayout")
	}
	var learners []*learner
	steps := 0
	for _, set := range sets {
		if err := set.check(layout); err != nil {
			return nil, err
		}
		learners = append(learners, newLearner(layout, set))
		steps = max(steps, set.Steps)
	}
	job = job.Scope()
	defer job.Release()
	free, err := workspacesFor(job, learners)
	if err != nil {
		return nil, err
	}
	const stepsPerReport = 6
	progress := ntkcore.Progress{Stage: "Learning the kernels", Unit: "steps", Total: steps}
	for slices.ContainsFunc(learners, func(l *learner) bool { return l.stepsLeft > 0 }) {
		job.Report(progress)
		err := job.Parallel(stepsPerReport*len(learners), 1, func(task, _ int) error {
			w := <-free
			defer func() { free <- w }()
			return learners[task%len(learners)].step(w)
		})
		if err != nil {
			return nil, err
		}
		progress.Done += stepsPerReport
	}
	progress.Done = steps
	job.Report(progress)
	for _, l := range learners {
		priors = append(priors, l.result())
	}
	return priors, nil
}
