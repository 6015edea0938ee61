package ntkcore

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore/internal/fault"
)

// Function is a kernel: [ReLU], a kernel of package network, or one of your own.
// It may have derivatives as further outputs.
type Function interface {
	// Prepare does all that depends on single rows, in memory from job.
	Prepare(job *Job, x Data) (Prepared, error)
}

// Prepared is a set of rows that a Function has prepared. It may outlive the
// context of its Job, though not its memory, and is safe for concurrent use.
type Prepared interface {
	// Against returns the kernel between these rows and others that the same
	// Function prepared. A nil other stands for these, and halves the work.
	Against(job *Job, other Prepared) (Entries, error)
}

// Entries is a kernel matrix that is computed on demand. [Matrix] is the usual
// one, and describes the methods.
type Entries interface {
	Dims() (rows, columns int)
	Outputs() int
	Fill(ctx context.Context, o Options, gram, derivatives []float64) error
	Scan(ctx context.Context, o Options, visit func(Tile)) error
	Diagonal(ctx context.Context, o Options, dst []float64) error
	Apply(ctx context.Context, o Options, t int, dst, v []float64) error
	FillGroups(ctx context.Context, o Options, size int, dst []float64) error
}

var errNilKernel = fault.Invalid("the kernel is nil")

// Within returns the kernel between the rows of x.
func Within(job *Job, f Function, x Data) (Entries, error) {
	if f == nil {
		return nil, errNilKernel
	}
	prepared, err := f.Prepare(job, x)
	if err != nil {
		return nil, err
	}
	return prepared.Against(job, nil)
}

// Between returns the kernel between the rows of x and those of y.
func Between(job *Job, f Function, x, y Data) (Entries, error) {
	switch {
	case f == nil:
		return nil, errNilKernel
	case x.features != y.features:
		return nil, fault.Invalid("Y has %d features but X has %d", y.features, x.features)
	}
	left, err := f.Prepare(job, x)
	if err != nil {
		return nil, err
	}
	right, err := f.Prepare(job, y)
	if err != nil {
		return nil, err
	}
	return left.Against(job, right)
}

// Gram returns K(x, y), with one row per row of x. A nil y stands for x.
func Gram(ctx context.Context, f Function, x, y mat.Matrix) (*mat.Dense, error) {
	gram, _, err := GramDerivatives(ctx, f, x, y)
	return gram, err
}

// GramDerivatives is Gram, and also returns f's further outputs.
func GramDerivatives(ctx context.Context, f Function, x, y mat.Matrix) (gram *mat.Dense, derivatives []*mat.Dense, err error) {
	entries, err := entriesOf(ctx, f, x, y)
	if err != nil {
		return nil, nil, err
	}
	rows, columns := entries.Dims()
	size := rows * columns
	values := make([]float64, entries.Outputs()*size)
	if err := entries.Fill(ctx, Options{}, values[:size], values[size:]); err != nil {
		return nil, nil, err
	}
	for output := 1; output < entries.Outputs(); output++ {
		derivatives = append(derivatives, mat.NewDense(rows, columns, values[output*size:][:size]))
	}
	return mat.NewDense(rows, columns, values[:size]), derivatives, nil
}

// Diagonal returns the kernel of each row of x with itself, in linear time.
func Diagonal(ctx context.Context, f Function, x mat.Matrix) ([]float64, error) {
	entries, err := entriesOf(ctx, f, x, nil)
	if err != nil {
		return nil, err
	}
	rows, _ := entries.Dims()
	diagonal := make([]float64, rows)
	if err := entries.Diagonal(ctx, Options{}, diagonal); err != nil {
		return nil, err
	}
	return diagonal, nil
}

func entriesOf(ctx context.Context, f Function, x, y mat.Matrix) (Entries, error) {
	job := &Job{Context: ctx}
	left, err := DataOf(x)
	if err != nil {
		return nil, err
	}
	if y == nil {
		return Within(job, f, left)
	}
	right, err := DataOf(y)
	if err != nil {
		return nil, err
	}
	return Between(job, f, left, right)
}
