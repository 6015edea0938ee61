package network

import (
	"slices"
	"unsafe"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/fault"
)

// inputs holds the rows of each Input node, in order.
type inputs struct {
	rows   []*engine.Rows
	widths []int // how many columns each has
}

// given writes what the recursion is told of each row: at the index 2k, |x|²/width for input k, and at the next one that width.
func (in inputs) given(index int, dst []float64) {
	width := float64(in.widths[index/2])
	for i, norm := range in.rows[index/2].Norms() {
		if dst[i] = width; index%2 == 0 {
			dst[i] = norm * norm / width
		}
	}
}

// inputColumns returns the columns of each Input node, once they are known to exist.
func (n Network) inputColumns(features int) ([][]int, error) {
	if features == 0 {
		return nil, fault.Invalid("X has no features; a network needs at least one")
	}
	var groups [][]int
	for position, node := range n.Nodes {
		if node.Kind != Input {
			continue
		}
		if node.Columns != nil && slices.Max(node.Columns) >= features {
			return nil, fault.Invalid("input %s reads column %d, but X has only %d features",
				n.name(position), slices.Max(node.Columns), features)
		}
		groups = append(groups, node.Columns)
	}
	return groups, nil
}

// prepareInputs packs each input's columns of x, in memory from job.
func (n Network) prepareInputs(job *ntkcore.Job, x ntkcore.Data) (inputs, error) {
	groups, err := n.inputColumns(x.Features())
	if err != nil {
		return inputs{}, err
	}
	scope := job.Scope()
	defer scope.Release()
	packer, err := newPacker(job, scope, x, groups)
	if err != nil {
		return inputs{}, err
	}
	var in inputs
	for _, columns := range groups {
		if err := job.Context.Err(); err != nil {
			return inputs{}, err
		}
		rows, width, err := packer.pack(job, columns)
		if err != nil {
			return inputs{}, err
		}
		in.rows = append(in.rows, rows)
		in.widths = append(in.widths, width)
	}
	return in, nil
}

// packer turns groups of columns into rows.
type packer struct {
	x ntkcore.Data
	// The room that is left for groups. They share it, because thousands of small
	// arrays would each come from Go's heap.
	storage  []float64
	patterns []int64 // of sparse groups
}

// newPacker takes what lasts from job, and its temporaries from scope.
func newPacker(job, scope *ntkcore.Job, x ntkcore.Data, groups [][]int) (*packer, error) {
	if x.IsSparse() {
		return newSparsePacker(job, x, groups), nil
	}
	size := 0
	for _, columns := range groups {
		if columns != nil {
			size += engine.RowsSize(x.Len(), len(columns))
		}
	}
	if size == 0 {
		return &packer{x: x}, nil
	}
	// Select would copy a strided table once for every group.
	dense, err := dataset.Dense(x.Len(), x.Features(), x.Dense(scope))
	if err != nil {
		return nil, err
	}
	return &packer{x: dense, storage: job.Floats(size)}, nil
}

func newSparsePacker(job *ntkcore.Job, x ntkcore.Data, groups [][]int) *packer {
	uses := map[int64]int{} // how often the groups read each column
	count := 0
	for _, columns := range groups {
		for _, column := range columns {
			uses[int64(column)]++
		}
		if columns != nil {
			count++
		}
	}
	if count == 0 {
		return &packer{x: x}
	}
	entries := 0
	for i := range x.Len() {
		_, columns := x.Row(i, nil)
		for _, column := range columns {
			entries += uses[column]
		}
	}
	// The size is linear in the entries, so one group may stand for all of them.
	size := engine.SparseRowsSize(x.Len(), entries) + (count-1)*engine.SparseRowsSize(x.Len(), 0)
	return &packer{x: x, storage: job.Floats(size), patterns: int64s(job, count*(x.Len()+1)+entries)}
}

func int64s(job *ntkcore.Job, size int) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(job.Floats(size)))), size)
}

// cut takes size entries off the front of room.
func cut[T any](room *[]T, size int) []T {
	front := (*room)[:size]
	*room = (*room)[size:]
	return front
}

// pack returns the rows of these columns, or of all if they are nil.
func (p *packer) pack(job *ntkcore.Job, columns []int) (rows *engine.Rows, width int, err error) {
	switch {
	case columns == nil:
		rows, err = engine.PrepareRows(job, p.x, 0)
		return rows, p.x.Features(), err
	case p.x.IsSparse():
		rows, err = p.packSparse(job, columns)
	default:
		rows, err = p.packDense(job, columns)
	}
	return rows, len(columns), err
}

func (p *packer) packDense(job *ntkcore.Job, columns []int) (*engine.Rows, error) {
	size := engine.RowsSize(p.x.Len(), len(columns))
	rows, err := engine.NewRows(p.x.Len(), len(columns), cut(&p.storage, size))
	if err != nil {
		return nil, err
	}
	scope := job.Scope()
	defer scope.Release()
	values := p.x.Select(scope, columns).Dense(scope)
	return rows, rows.Set(job.Context, job.Options, 0, p.x.Len(), values, 0)
}

func (p *packer) packSparse(job *ntkcore.Job, columns []int) (*engine.Rows, error) {
	scope := job.Scope()
	defer scope.Release()
	selected, values := p.x.Select(scope, columns).Sparse(scope)
	pattern := dataset.CSR{
		Features: selected.Features,
		Starts:   cut(&p.patterns, len(selected.Starts)),
		Columns:  cut(&p.patterns, len(selected.Columns)),
	}
	copy(pattern.Starts, selected.Starts)
	copy(pattern.Columns, selected.Columns)
	size := engine.SparseRowsSize(p.x.Len(), len(values))
	rows, err := engine.NewSparseRows(pattern, cut(&p.storage, size))
	if err != nil {
		return nil, err
	}
	return rows, rows.SetSparse(job.Context, job.Options, values, 0)
}
