package ntkcore

import (
	"context"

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

// Entries is a kernel matrix that is computed on demand.
type Entries interface {
	Dims() (rows, columns int)
	// Outputs returns the number of matrices: the kernel's, and one per derivative.
	Outputs() int
	// Fill writes the kernel matrix to gram, and any derivatives one after the other.
	Fill(ctx context.Context, o Options, gram, derivatives []float64) error
	// Scan shows visit every entry. Of a symmetric matrix it may leave out those above the diagonal.
	Scan(ctx context.Context, o Options, visit func(Tile)) error
	// Diagonal writes the kernel of each row of X with itself.
	Diagonal(ctx context.Context, o Options, dst []float64) error
	// Apply sets dst, which is rows × t, to K·v.
	Apply(ctx context.Context, o Options, t int, dst, v []float64) error
	// FillGroups writes the matrices of groups of size rows. Each 128 rows hold as many whole groups as fit.
	FillGroups(ctx context.Context, o Options, size int, dst []float64) error
}

// Costly is a Function whose entries may take far longer to compute than to look up.
// A fit then keeps its matrix.
type Costly interface {
	// EntryCost returns about how many multiply-adds one entry takes.
	EntryCost() float64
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
	case x.Features() != y.Features():
		return nil, fault.Invalid("Y has %d features but X has %d", y.Features(), x.Features())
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
