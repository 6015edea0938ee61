package engine

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// machine is the formula that runs a Program.
type machine struct {
	Program
	x, y      *Side
	strip     int // rows per register
	registers int
	tables    []*simd.Table // per instruction
}

// pass is one run of the program: on a strip, or on one row's worth of the diagonal.
type pass struct {
	*machine
	*workspace
	tile.Block
	onDiagonal bool
}

var ones = func() (v [tile.Size]float64) {
	for i := range v {
		v[i] = 1
	}
	return v
}()

func (m *machine) alignment() int {
	step := simd.Panel
	for _, rows := range m.x.Inputs {
		step = max(step, rows.alignment())
	}
	return step
}

func (m *machine) tile(w *workspace, b tile.Block, dst []simd.View) {
	for strip := range b.Split(m.strip, tile.Size) {
		if w.ctx.Err() != nil {
			return
		}
		p := pass{machine: m, workspace: w, Block: strip}
		p.run()
		for k, output := range m.Outputs {
			p.store(dst[k].At(strip.I-b.I, 0), output)
		}
	}
}

func (m *machine) diagonal(w *workspace, dst []float64) {
	for b := range (tile.Block{Rows: 1, Columns: len(dst)}).Split(1, tile.Size) {
		if w.ctx.Err() != nil {
			return
		}
		p := pass{machine: m, workspace: w, Block: b, onDiagonal: true}
		p.run()
		p.store(w.z, m.Outputs[0])
		copy(dst[b.J:], w.z.Row(0, b.Columns))
	}
}

func (p *pass) width() int { return tile.Pad(p.Columns, 8) }

// registerSize staggers the registers: at multiples of 4 kB, a load would wait
// for stores to the same place in other registers.
func (p *pass) registerSize() int { return p.strip*tile.Size + 72 }

func (p *pass) register(index int) simd.View {
	size := p.registerSize()
	return simd.View{Data: p.memory[index*size:][:size], Stride: tile.Size}
}

// fetch returns an operand's values, and whether each row is one number.
func (p *pass) fetch(o Operand) (values simd.View, scalar bool) {
	switch {
	case o.Kind == Register:
		return p.register(o.Index), false
	case o.Kind == Constant:
		return simd.View{Data: p.Constants[o.Index:]}, true
	case o.Kind == Right:
		return simd.View{Data: p.y.Vectors[o.Index*p.y.stride()+p.J:]}, false
	case p.onDiagonal:
		return simd.View{Data: p.x.Vectors[o.Index*p.x.stride()+p.J:]}, false
	}
	return simd.View{Data: p.x.Vectors[o.Index*p.x.stride()+p.I:], Stride: 1}, true
}

func (p *pass) binary(op Op, dst simd.View, a Operand, b simd.View) {
	values, scalar := p.fetch(a)
	rows := p.Rows
	n := p.width()
	if !scalar && dst.Stride == n && values.Stride == n && b.Stride == n {
		// One long loop is faster than several short ones.
		n *= rows
		rows = 1
	}
	p.Binary(simd.Op(op), dst, values, scalar, b, rows, n)
}

func (p *pass) store(dst simd.View, o Operand) { p.binary(Multiply, dst, o, simd.View{Data: ones[:]}) }

// full returns an operand with a number in every column.
func (p *pass) full(o Operand) simd.View {
	values, scalar := p.fetch(o)
	if scalar {
		p.store(p.z, o)
		return p.z
	}
	return values
}

func (p *pass) run() {
	if size := p.registers * p.registerSize(); len(p.memory) < size {
		p.memory = make([]float64, size)
	}
	n := p.width()
	for at, in := range p.Code {
		dst := p.register(in.First)
		switch {
		case in.Op == Input && p.onDiagonal:
			clear(dst.Row(0, n))
		case in.Op == Input:
			gaps(p.Backend, dst, p.x.Inputs[in.Terms], p.y.Inputs[in.Terms], p.Block)
		case in.Op == Series:
			p.series(dst, in)
		case p.tables[at] != nil:
			p.lookUp(dst, in, p.tables[at])
		default:
			p.binary(in.Op, dst, in.A, p.full(in.B))
		}
	}
}

// lookUp writes a table's two functions, each to a register of its own.
func (p *pass) lookUp(first simd.View, in Instruction, table *simd.Table) {
	n := p.width()
	gap := p.full(in.A)
	second := p.register(in.Second)
	apart := [4]float64{0: 1, 3: 1}
	for i := range p.Rows {
		p.Lookup(first.Row(i, n), second.Row(i, n), table, gap.Row(i, n), ones[:], 1, &apart, p.work)
	}
}

// series applies Horner's rule.
func (p *pass) series(sums simd.View, in Instruction) {
	variables, n := p.full(in.A), p.width()
	left, _ := p.fetch(in.B)
	right, _ := p.fetch(Operand{Right, in.Second})
	left.Stride = p.x.stride()
	right.Stride = p.y.stride()
	if !p.onDiagonal {
		for i := 0; i < p.Rows; i += 8 {
			sizes := p.negatedSizes(variables.At(i, 0), min(8, p.Rows-i))
			for j := 0; j < n; j += 8 {
				terms := neededTerms(-floats.Min(sizes[j:min(j+8, p.Columns)]), in.Terms)
				p.Horner(sums.At(i, j), variables.At(i, j), left.At(0, i), right.At(0, j), 8, terms)
			}
		}
		return
	}
	var row [tile.Size]float64
	for k := in.Terms - 1; k >= 0; k-- {
		lefts, rights := left.Row(k, n), right.Row(k, n)
		for j, variable := range variables.Row(0, n) {
			row[j] = math.FMA(row[j], variable, float64(lefts[j]*rights[j]))
		}
	}
	copy(sums.Row(0, n), row[:])
}

// negatedSizes returns minus the largest size in each column of up to 8 rows.
func (p *pass) negatedSizes(values simd.View, rows int) []float64 {
	n, negated := p.width(), simd.View{Data: p.spare[:], Stride: tile.Size}
	least := simd.View{Data: p.spare[:n]}
	p.Binary(simd.Multiply, negated, minusOne, true, values, rows, n)
	p.Binary(simd.Minimum, least, least, false, negated, rows, n)
	p.Binary(simd.Minimum, least, least, false, values, rows, n)
	return least.Data
}

var minusOne = simd.View{Data: []float64{-1}}

// neededTerms returns after how many terms the powers of a variable of this size are below e⁻²⁵.
// Only nearly parallel rows need a whole series. It uses -log t ≥ 2(1-t)/(1+t).
func neededTerms(size float64, terms int) int {
	if needed := 25 * (1 + size) / (2 * (1 - size)); needed > 0 && needed < float64(terms-1) {
		return int(needed) + 1
	}
	return terms
}
