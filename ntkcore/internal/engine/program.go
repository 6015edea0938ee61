package engine

import (
	"math"

	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Program computes a kernel that needs its layer recursion for every entry.
//
// It is straight-line code over registers, each of which holds a few rows of a
// tile. Every instruction is one vectorised pass, and the whole program runs
// before those rows leave the cache. Whatever depends on one row alone, such
// as a layer's variance, the caller computes and supplies as a vector.
type Program struct {
	Code      []Instruction
	Constants []float64
	Outputs   []Operand // the kernel, then any derivatives
}

// Instruction writes the register First and, if its Op has two results, Second.
type Instruction struct {
	Op            Op
	First, Second int
	A, B          Operand
	Terms         int // of a Series
}

// Op is what an Instruction does.
type Op int

const (
	Add       = Op(simd.Add)       // A + B
	Subtract  = Op(simd.Subtract)  // A - B
	Multiply  = Op(simd.Multiply)  // A·B
	Minimum   = Op(simd.Minimum)   // the smaller
	TimesSign = Op(simd.TimesSign) // A, negated if B has its sign bit set
	Snap      = Op(simd.Snap)      // 0 if B < A, or else B
	Smaller   = Op(simd.Smaller)   // the gap, from A = (1-cosine)/2 and B = (1+cosine)/2
)

const (
	// Input gives the gaps of the input numbered Terms.
	Input = Op(simd.Ops) + iota
	// Kink takes the gap A of a Gaussian pair through the activation whose slope
	// below zero is the constant B. It gives (1-cosine)/2 of the results, and the
	// mean product of the derivatives.
	Kink
	// Arcsine takes the gap A, and gives asin(cosine)/cosine and 1/√(1-cosine²),
	// the latter 0 where it is infinite.
	Arcsine
	// Decay takes t = 128·A, at most 64, and gives exp(-t) and (1-exp(-t))/t.
	Decay
	// Profile takes the gap A, and gives Recursion's a and b over depth+1, for the
	// constant depth B. Slopes gives their derivatives in the cosine, 0 at gap 0.
	Profile
	Slopes
	// Series gives Σ left[B+k]·right[Second+k]·A^k for k < Terms, where B is a
	// Left operand, and left and right are the sides' vectors.
	Series
)

func (op Op) isTabulated() bool { return op >= Kink && op <= Slopes }

// allows reports whether a tabulated Op has a table for this constant.
func (op Op) allows(parameter float64) bool {
	if op == Profile || op == Slopes {
		return parameter >= 0 && parameter <= MaxDepth
	}
	return math.Abs(parameter) <= MaxDepth
}

// Operand names a register, a vector of either side, or a constant.
type Operand struct {
	Kind  OperandKind
	Index int
}

// OperandKind says where an Operand's values come from.
type OperandKind int

const (
	Register OperandKind = iota
	Left
	Right
	Constant
)

// Side is what a Program knows of one argument of the kernel.
type Side struct {
	Len     int       // rows
	Vectors []float64 // each has one entry per row, and is padded with zeros to a multiple of 16
	Inputs  []*Rows   // one for each group of coordinates
}

func (s *Side) stride() int { return tile.Pad(s.Len, simd.Panel) }

func (s *Side) matches(rows *Rows) bool { return rows != nil && rows.n == s.Len }

// maxRegisterFloats bounds what a worker allocates, at 256 MB.
const maxRegisterFloats = 1 << 25

// Matrix returns the program's outputs for x and y. A nil y stands for x; the
// kernel must then be symmetric. Operands out of range give errors on use.
func (p Program) Matrix(x, y *Side) (*Matrix, error) {
	m := &machine{Program: p, x: x, y: y, strip: 8, tables: make([]*simd.Table, len(p.Code))}
	if y == nil {
		m.y = x
	}
	if x == nil || x.Len < 0 || m.y.Len < 0 || len(x.Inputs) != len(m.y.Inputs) || len(p.Outputs) == 0 {
		return nil, fault.Invalid("a program needs an output, and two sides with the same inputs")
	}
	for i, rows := range x.Inputs {
		other := m.y.Inputs[i]
		if !x.matches(rows) || !m.y.matches(other) {
			return nil, fault.Invalid("input %d does not have the rows of its side", i)
		}
		if err := checkPair(rows, other); err != nil {
			return nil, err
		}
		m.strip = max(m.strip, rows.stripRows())
	}
	for i, in := range p.Code {
		last := in.First
		if in.Op.isTabulated() {
			parameter := p.constant(in.B)
			if !in.Op.allows(parameter) {
				return nil, fault.Invalid("instruction %d has a constant out of range", i)
			}
			m.tables[i] = functionTable(in.Op, parameter)
			last = max(last, in.Second)
		}
		if last >= maxRegisterFloats/(m.strip*tile.Size) {
			return nil, fault.Invalid("the network keeps too many values at once; use fewer nodes, or dense data")
		}
		m.registers = max(m.registers, last+1)
	}
	return &Matrix{rows: x.Len, columns: m.y.Len, symmetric: y == nil, outputs: len(p.Outputs), formula: m}, nil
}

// constant returns an operand's value, or 0 unless it is one of the Constants.
func (p Program) constant(o Operand) float64 {
	if o.Kind != Constant || o.Index < 0 || o.Index >= len(p.Constants) {
		return 0
	}
	return p.Constants[o.Index]
}
