package process

import (
	"cmp"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/kernelspec"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/plan"
	"fastntk/ntkcore/internal/solver"
)

// record is a Model as a document holds it. docs/model-format.md describes its fields.
type record struct {
	FeatureNames   []string        `json:"feature_names,omitempty"`
	TargetNames    []string        `json:"target_names,omitempty"`
	Classes        []string        `json:"classes,omitempty"`
	Softmax        *Calibration    `json:"softmax,omitempty"`
	Rows           modelfile.Rows  `json:"rows"`
	UnusedRows     modelfile.Rows  `json:"unused_rows"`
	Places         *modelfile.Ref  `json:"places"`
	Weights        *modelfile.Ref  `json:"weights"`
	Targets        *modelfile.Ref  `json:"targets"`
	NoiseVariances *modelfile.Ref  `json:"noise_variances,omitempty"`
	Outliers       []int           `json:"outliers,omitempty"`
	Processes      []processRecord `json:"processes"`
}

type processRecord struct {
	Targets       []int           `json:"targets"`
	Kernel        kernelspec.Spec `json:"kernel"`
	Matrix        *modelfile.Ref  `json:"matrix,omitempty"`
	Amplitude     float64         `json:"amplitude"`
	Noise         float64         `json:"noise"`
	Shared        float64         `json:"shared_noise"`
	TypicalWeight float64         `json:"typical_weight"`
	Scale         gaussian.Scale  `json:"scale"`
	Tuning        Tuning          `json:"tuning"`
	Solver        plan.Solver     `json:"solver"`
	Neighbors     int             `json:"neighbors"`
	Alpha         *modelfile.Ref  `json:"alpha,omitempty"`
	Passes        int             `json:"passes"`
	VarianceShare float64         `json:"variance_share,omitempty"`
	LogEvidence   modelfile.Float `json:"log_evidence"`
	Factor        *factorRecord   `json:"factor,omitempty"`
}

// factorRecord is a solver.Room. Python holds it between calls, but nothing stores it.
type factorRecord struct {
	Side    int            `json:"side"`
	Storage *modelfile.Ref `json:"storage"`
}

// Describe returns the document of the model, with any factors if that is asked for.
func (m *Model) Describe(job *ntkcore.Job, withFactors bool) (modelfile.Document, error) {
	w, t := &modelfile.Writer{Job: job}, m.Training
	r := record{
		FeatureNames: m.FeatureNames, TargetNames: m.TargetNames, Classes: m.Classes,
		Rows: w.Rows(t.Rows), UnusedRows: w.Rows(t.UnusedRows), Places: w.Ints(t.Places), Weights: w.Vector(t.Weights),
		Targets: w.Matrix(t.Y), NoiseVariances: w.Matrix(t.NoiseVariances), Outliers: t.Outliers,
	}
	if len(m.Classes) > 0 {
		r.Softmax = &m.Calibration
	}
	for _, p := range m.Processes {
		own := processRecord{
			Targets: p.Targets, Kernel: kernelspec.Of(kept.Unwrap(p.Prior.Kernel)),
			Amplitude: p.Prior.Amplitude, Noise: p.Prior.Noise, Shared: p.Prior.Shared, TypicalWeight: p.TypicalWeight,
			Scale: p.Scale, Tuning: p.Tuning, Solver: p.Solver, Neighbors: p.Neighbors,
			Alpha: w.Matrix(p.Alpha), Passes: p.Passes, VarianceShare: p.VarianceShare, LogEvidence: modelfile.Float(p.LogEvidence),
		}
		if kernel, isKept := p.Prior.Kernel.(*kept.Kernel); isKept {
			own.Matrix = w.Matrix(kernel.Matrix)
		}
		if withFactors && p.Room.Storage != nil {
			own.Factor = &factorRecord{p.Room.Side, w.Vector(p.Room.Storage)}
		}
		r.Processes = append(r.Processes, own)
	}
	return w.Document(r)
}

// File returns the content of the model's file, unless its kernel needs code that no file can hold.
func (m *Model) File(job *ntkcore.Job) (modelfile.File, error) {
	for _, p := range m.Processes {
		if kernelspec.Of(kept.Unwrap(p.Prior.Kernel)).IsForeign() {
			return modelfile.File{}, fault.Invalid("a model file holds no code, so it takes only fastntk's own kernels of rows, images, " +
				"graphs or sequences, with named activations, and sums of them. A product of kernels, or one from elsewhere, needs a pickle")
		}
	}
	document, err := m.Describe(job, false)
	return modelfile.File{Kind: modelfile.Process, Model: document, Python: m.Python}, err
}

// OpenFile returns the model in a file.
func OpenFile(job *ntkcore.Job, file modelfile.File) (*Model, error) {
	if err := file.Require(modelfile.Process); err != nil {
		return nil, err
	}
	m, err := Open(job, file.Model, nil)
	if err != nil {
		return nil, err
	}
	m.Python = file.Python
	return m, nil
}

// Open checks a document, and returns its model. Unless kernels is nil, it has
// one for each process, which takes the place of the one that is described.
func Open(job *ntkcore.Job, document modelfile.Document, kernels []ntkcore.Function) (*Model, error) {
	var r record
	in := document.Decode(job, &r)
	m := &Model{FeatureNames: r.FeatureNames, TargetNames: r.TargetNames, Classes: r.Classes}
	m.Training = TrainingSet{
		Rows: in.Rows(r.Rows), UnusedRows: in.Rows(r.UnusedRows), Places: in.Ints(r.Places), Weights: in.Vector(r.Weights),
		Y: in.Matrix(r.Targets), NoiseVariances: in.Matrix(r.NoiseVariances), Outliers: r.Outliers,
	}
	count, targets := len(r.Processes), m.Training.Y.Cols
	in.Keep(m.Training.check())
	in.Require(r.sharesOutTargets(targets) && (count == targets || !m.Training.KnowsNoise()), "its %d processes do not share out its %d targets", count, targets)
	in.Require(kernels == nil || len(kernels) == count, "it has %d processes for %d kernels", count, len(kernels))
	if len(m.Classes) > 0 {
		m.Calibration = *cmp.Or(r.Softmax, new(Calibration))
		in.Keep(m.Calibration.Check(1, len(m.Classes)))
		in.Require(m.Calibration.SquaredError == 0 || len(m.Calibration.LogWeights) == len(m.Classes), "each class needs a weight")
		in.Require(count == 1 && targets == calibration.Targets(len(m.Classes)), "it has %d targets for %d classes", targets, len(m.Classes))
	}
	if in.Err() != nil {
		return nil, in.Err()
	}
	for k, own := range r.Processes {
		var kernel ntkcore.Function
		if kernels != nil {
			kernel = kernels[k]
		}
		p, err := own.open(in, m.Training.Of(job, own.Targets), kernel)
		if err != nil {
			return nil, err
		}
		m.Processes = append(m.Processes, p)
		in.Require(p.IsPrecomputed() == m.IsPrecomputed() && own.matrixRows() == r.Processes[0].matrixRows(), "its processes take unlike input")
	}
	for _, names := range []struct{ given, wanted int }{{len(m.FeatureNames), m.Features()}, {len(m.TargetNames), targets}} {
		in.Require(names.given == 0 || names.given == names.wanted, "it has %d names for %d features or targets", names.given, names.wanted)
	}
	return m, in.Err()
}

// sharesOutTargets reports whether each target belongs to one process, in which they rise.
func (r record) sharesOutTargets(targets int) bool {
	var all []int
	for _, p := range r.Processes {
		if len(p.Targets) == 0 || !slices.IsSorted(p.Targets) {
			return false
		}
		all = append(all, p.Targets...)
	}
	slices.Sort(all)
	return len(all) == targets && len(slices.Compact(all)) == targets && targets > 0 && all[0] == 0 && all[targets-1] == targets-1
}

func (t TrainingSet) check() error {
	n, unused := len(t.Places), 0
	if err := cmp.Or(linalg.CheckShape("the targets", t.Y, n, max(t.Y.Cols, 1)), fault.CheckSize("the weights", t.Weights, n, 1), linalg.CheckPositions(t.Outliers, n)); err != nil {
		return err
	}
	for _, place := range t.Places {
		if place < Unused || place >= t.Rows.Len() {
			return fault.Invalid("there is no row %d among %d", place, t.Rows.Len())
		}
		if place == Unused {
			unused++
		}
	}
	if unused == n || unused != t.UnusedRows.Len() {
		return fault.Invalid("%d of %d observations lack weight, but there are %d such rows", unused, n, t.UnusedRows.Len())
	}
	if t.KnowsNoise() {
		return cmp.Or(linalg.CheckShape("the noise variances", t.NoiseVariances, n, t.Y.Cols), solver.CheckLike(t.UnusedRows, t.Rows))
	}
	return solver.CheckLike(t.UnusedRows, t.Rows)
}

func (r processRecord) matrixRows() int {
	if r.Matrix == nil {
		return 0
	}
	return r.Matrix.Shape[0]
}

func (r processRecord) open(in *modelfile.Reader, training TrainingSet, kernel ntkcore.Function) (*Process, error) {
	n, targets := training.Rows.Len(), training.Y.Cols
	p := &Process{
		Targets: r.Targets, TypicalWeight: r.TypicalWeight, Training: training, Scale: r.Scale, Tuning: r.Tuning, Solver: r.Solver, Neighbors: r.Neighbors,
		Prior: gaussian.Prior{Amplitude: r.Amplitude, Kernel: r.openKernel(in, training, kernel), Noise: r.Noise, Shared: r.Shared},
		Alpha: in.Matrix(r.Alpha), Passes: r.Passes, VarianceShare: cmp.Or(r.VarianceShare, 1), LogEvidence: float64(r.LogEvidence), cache: new(cache),
	}
	in.Keep(cmp.Or(p.Prior.Check(), p.Scale.Check(targets)))
	in.Require(p.TypicalWeight > 0 && p.VarianceShare > 0, "the typical weight and the share of the variance must be positive")
	in.Require(slices.Contains(plan.Solvers, p.Solver), "the solver %.40q is unknown", p.Solver)
	in.Require(p.Neighbors >= 1 && p.Neighbors <= solver.MaxNeighbors, "a process cannot have %d neighbours", p.Neighbors)
	in.Require(p.Solver == plan.Cholesky || !p.IsPrecomputed(), "a precomputed matrix needs the exact solver")
	if p.Solver != plan.Neighbors {
		in.Keep(linalg.CheckShape("alpha", p.Alpha, n, targets))
	}
	if r.Factor != nil {
		p.Room = solver.Room{Side: r.Factor.Side, Storage: in.Vector(r.Factor.Storage)}
		in.Keep(p.Room.Check(n))
	}
	if in.Err() != nil {
		return nil, in.Err()
	}
	p.Data, _ = training.Observe(in.Job, p.Scale, p.Prior.Noise)
	return p, p.Data.Check()
}

// openKernel returns the given kernel or else the described one, with any kept matrix.
func (r processRecord) openKernel(in *modelfile.Reader, training TrainingSet, kernel ntkcore.Function) ntkcore.Function {
	if kernel == nil {
		described, err := r.Kernel.Kernel()
		in.Keep(err)
		kernel = described
	}
	matrix := in.Matrix(r.Matrix)
	if _, isPrecomputed := kernel.(kept.Precomputed); isPrecomputed {
		positions := kept.OfMatrix(in.Job, matrix)
		in.Require(matrix.Rows == matrix.Cols && positions.Holds(in.Job, training.Rows) && positions.Holds(in.Job, training.UnusedRows),
			"the rows are no positions in a square matrix")
		return positions
	}
	if r.Matrix == nil {
		return kernel
	}
	in.Keep(linalg.CheckShape("the kept matrix", matrix, training.Rows.Len(), training.Rows.Len()))
	return kept.New(in.Job, kernel, training.Rows, matrix)
}
