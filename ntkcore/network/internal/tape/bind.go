package tape

import (
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/engine"
)

// Bound is a program with the two sides that it runs on.
type Bound struct {
	program     engine.Program
	left, right *engine.Side
}

// Bind joins the program to two sides. If they are the same, the matrix is symmetric.
//
// A series needs the terms of whichever side has more: the tail of a product is
// small only where both factors' tails are. The other side is prepared again,
// in memory from job. Its variances are then sums of as many terms too, so a row
// that is on both sides still has cosine 1 with itself.
func (p *Plan) Bind(job *ntkcore.Job, left, right *Side) (Bound, error) {
	if right == left {
		return Bound{program: p.programFor(left), left: left.forProgram()}, nil
	}
	terms := slices.Clone(left.terms)
	for i, needed := range right.terms {
		terms[i] = max(terms[i], needed)
	}
	left, err := p.lengthen(job, left, terms)
	if err != nil {
		return Bound{}, err
	}
	right, err = p.lengthen(job, right, terms)
	if err != nil {
		return Bound{}, err
	}
	return Bound{program: p.programFor(left), left: left.forProgram(), right: right.forProgram()}, nil
}

func (p *Plan) lengthen(job *ntkcore.Job, side *Side, terms []int) (*Side, error) {
	if slices.Equal(side.terms, terms) {
		return side, nil
	}
	return p.prepare(job, side.rows, terms)
}

// programFor returns the program whose series read blocks laid out as this side's are.
func (p *Plan) programFor(side *Side) engine.Program {
	program := p.program
	if len(p.series) > 0 {
		program.Code = slices.Clone(program.Code)
	}
	for _, series := range p.series {
		instruction := &program.Code[series.instruction]
		instruction.B = engine.Operand{Kind: engine.Left, Index: side.starts[series.left]}
		instruction.Second = side.starts[series.right]
		instruction.Terms = side.starts[series.left+1] - side.starts[series.left]
	}
	return program
}

func (s *Side) forProgram() *engine.Side {
	return &engine.Side{Len: s.rows.Len, Vectors: s.vectors, Inputs: s.rows.Inputs}
}

// Output returns the same program with only one of its outputs.
func (b Bound) Output(index int) Bound {
	b.program.Outputs = b.program.Outputs[index : index+1]
	return b
}

// Matrix returns the outputs for every pair of rows.
func (b Bound) Matrix() (*engine.Matrix, error) { return b.program.Matrix(b.left, b.right) }
