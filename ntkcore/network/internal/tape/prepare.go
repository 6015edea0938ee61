package tape

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
	"fastntk/ntkcore/network/internal/hermite"
)

// Rows is what a Plan is told of one set of rows.
type Rows struct {
	Len    int
	Inputs []*engine.Rows
	// Given writes the per-row value of [Tape.Given]. It may be called for as
	// long as the Side is in use, and concurrently.
	Given func(index int, dst []float64)
}

// Side is a set of rows with the per-row values that the program reads.
type Side struct {
	Accuracy hermite.Accuracy // of its worst series

	rows    Rows
	vectors []float64
	terms   []int // per function
	starts  []int // the first vector of each block, and the end of the last
}

// Prepare runs the per-row code, and keeps its results in memory from job.
func (p *Plan) Prepare(job *ntkcore.Job, rows Rows) (*Side, error) {
	return p.prepare(job, rows, nil)
}

// rowMachine runs the per-row code, each instruction on all the rows at once.
type rowMachine struct {
	*Plan
	side   *Side
	scope  *ntkcore.Job
	stride int

	temporaryValues []float64
	expansions      []*hermite.Expansion
}

// prepare gives each series the number of terms listed, or if there is no list, what its rows need.
func (p *Plan) prepare(job *ntkcore.Job, rows Rows, terms []int) (*Side, error) {
	scope := job.Scope()
	defer scope.Release()
	m := rowMachine{
		Plan:            p,
		side:            &Side{rows: rows, terms: terms},
		scope:           scope,
		stride:          tile.Pad(rows.Len, simd.Panel),
		temporaryValues: scope.Floats(p.temporaries * rows.Len),
	}
	// The blocks must follow the vectors in one array, whose size is known only at the end.
	owner := job
	if len(p.blocks) > 0 {
		owner = scope
	}
	m.side.vectors = owner.Floats(p.vectors * m.stride)
	for _, instruction := range p.rowCode {
		if err := job.Context.Err(); err != nil {
			return nil, err
		}
		if err := m.run(instruction); err != nil {
			return nil, err
		}
	}
	if len(p.blocks) > 0 {
		if err := m.appendBlocks(job); err != nil {
			return nil, err
		}
	}
	return m.side, nil
}

// at returns the numbers at a place, and the distance from one row's to the next.
func (m *rowMachine) at(place source) (values []float64, step int) {
	index := int(place.index)
	rows := m.side.rows.Len
	switch place.kind {
	case constant:
		return m.program.Constants[index : index+1], 0
	case perRow:
		return m.temporaryValues[index*rows:][:rows], 1
	}
	return m.side.vectors[index*m.stride:][:rows], 1
}

func (m *rowMachine) run(instruction rowInstruction) error {
	result, _ := m.at(instruction.result)
	a, stepA := m.at(instruction.a)
	b, stepB := m.at(instruction.b)
	switch op := rowOp(instruction.op); op {
	case given:
		m.side.rows.Given(int(instruction.detail), result)
	case require:
		return m.checks[instruction.detail].apply(a)
	case expand:
		variances := m.scope.Floats(m.side.rows.Len)
		for i := range variances {
			variances[i] = a[i*stepA]
		}
		return m.expand(int(instruction.detail), variances)
	case dot:
		factors := m.products[instruction.detail]
		return m.expansions[factors.left.function].Dot(m.scope, result, factors.left.sequence, factors.right.sequence)
	default:
		compute := arithmetic[op]
		for i := range result {
			result[i] = compute(a[i*stepA], b[i*stepB])
		}
	}
	return nil
}

func (c check) apply(values []float64) error {
	for _, value := range values {
		if !(value <= c.limit) {
			return c.failure()
		}
	}
	return nil
}

// expand finds the coefficients of a function. The functions come in order.
func (m *rowMachine) expand(index int, variances []float64) error {
	f := m.functions[index]
	if index == len(m.side.terms) {
		terms, accuracy, err := f.Truncate(m.scope, variances)
		if err != nil {
			return err
		}
		m.side.terms = append(m.side.terms, terms)
		m.side.Accuracy = m.side.Accuracy.Worse(accuracy)
	}
	expansion, err := f.Expand(m.scope, variances, m.side.terms[index])
	m.expansions = append(m.expansions, expansion)
	return err
}

// appendBlocks moves the vectors to memory from job, with the blocks after them.
func (m *rowMachine) appendBlocks(job *ntkcore.Job) error {
	starts := []int{m.vectors}
	for i, b := range m.blocks {
		starts = append(starts, starts[i]+m.expansions[b.function].Len(b.sequence))
	}
	vectors := job.Floats(starts[len(m.blocks)] * m.stride)
	copy(vectors, m.side.vectors)
	for i, b := range m.blocks {
		for vector := starts[i]; vector < starts[i+1]; vector++ {
			if err := job.Context.Err(); err != nil {
				return err
			}
			dst := vectors[vector*m.stride:][:m.side.rows.Len]
			m.expansions[b.function].Entry(dst, b.sequence, vector-starts[i])
		}
	}
	m.side.vectors = vectors
	m.side.starts = starts
	return nil
}
