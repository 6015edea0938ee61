package main

import (
	"fmt"
	"math"
	"slices"
)

type (
	vec int // a vector register
	gpr int // a general register
)

// mem addresses the float64 that lies offset elements past base.
type mem struct {
	base   gpr
	offset int
}

type op int

const (
	add op = iota
	sub
	mul
	minimum
	maximum
	and
	or
	xor
	div
)

// A machine is one instruction set. Destinations come first.
type machine interface {
	lanes() int
	registers() (vectors, generals int)
	// setSingle makes arithmetic take each word as two float32s. Addresses still count words.
	setSingle(single bool)
	isSingle() bool
	begin(symbol string, r routine)
	end()
	assembly() []byte

	loadArg(dst gpr, name string)
	loadInt(dst gpr, src mem)
	move(dst, src gpr)
	advance(p gpr, elements int)
	advanceBy(p, elements gpr)
	label(name string)
	jump(label string)
	jumpIfZero(r gpr, label string)
	takeOrJump(r gpr, n int, label string) // subtract n, or jump if r is less
	countDown(r gpr, label string)         // decrement, and jump unless that gives zero

	splatArg(dst vec, name string)
	splatBits(dst vec, bits uint64)
	splat(dst vec, src mem)
	splatNumber(dst vec, base gpr, index int) // of an array of numbers at the current precision
	copy(dst, src vec)
	load(dst vec, src mem)
	loadWidened(dst vec, src mem) // from float32 to float64
	store(dst mem, src vec)
	prefetch(at mem) // never faults
	op(o op, dst, a, b vec)
	fma(acc, a, b vec)  // acc += a*b
	mulAdd(v, a, b vec) // v = v*a + b
	addLoaded(acc vec, src mem)
	fmaLoaded(acc, a vec, src mem)
	sqrt(dst, src vec)
	// rootEstimate returns an instruction that gives 1/√x to 14 bits, or nil.
	rootEstimate() func(v vec)
	shiftRight(dst, src vec, bits int)
	shiftLeft(dst, src vec, bits int)
	replaceIfLess(dst, a, b, value vec) // dst = value in the lanes where a < b
	jumpIfNoneLess(a, b vec, label string)

	// transposed consumes lanes() registers and returns their transpose.
	transposed(p *program, rows []vec) []vec
	// evaluate returns both polynomials of one table piece per lane, from the
	// byte offsets, arguments and powers that lookup stored at work.
	evaluate(p *program, table, work gpr) (a, b vec)
	// squarings says which power evaluate wants: t² (1) or t⁴ (2).
	squarings() int
}

// precision is the state behind machine.setSingle.
type precision struct{ single bool }

func (p *precision) setSingle(single bool) { p.single = single }
func (p *precision) isSingle() bool        { return p.single }

// A program adds register allocation and structured control to a machine.
type program struct {
	machine
	freeVecs []vec
	freeGPRs []gpr
	labels   int
}

func newProgram(m machine) *program {
	p := &program{machine: m}
	vectors, generals := m.registers()
	for i := range vectors {
		p.freeVecs = append(p.freeVecs, vec(i))
	}
	for i := range generals {
		p.freeGPRs = append(p.freeGPRs, gpr(i))
	}
	return p
}

func take[R ~int](free *[]R) R {
	if len(*free) == 0 {
		panic("out of registers")
	}
	slices.Sort(*free)
	r := (*free)[0]
	*free = (*free)[1:]
	return r
}

func (p *program) vec() vec         { return take(&p.freeVecs) }
func (p *program) free(v ...vec)    { p.freeVecs = append(p.freeVecs, v...) }
func (p *program) release(r ...gpr) { p.freeGPRs = append(p.freeGPRs, r...) }
func (p *program) gpr() gpr         { return take(&p.freeGPRs) }
func (p *program) zero(v vec)       { p.op(xor, v, v, v) }

func (p *program) vecs(n int) []vec {
	v := make([]vec, n)
	for i := range v {
		v[i] = p.vec()
	}
	return v
}

// reclaim takes back registers that have been freed.
func (p *program) reclaim(values ...wide) {
	taken := slices.Concat(values...)
	p.freeVecs = slices.DeleteFunc(p.freeVecs, func(v vec) bool { return slices.Contains(taken, v) })
}

func (p *program) arg(name string) gpr {
	r := p.gpr()
	p.loadArg(r, name)
	return r
}

func (p *program) floatArg(name string) vec {
	v := p.vec()
	p.splatArg(v, name)
	return v
}

func (p *program) clone(src gpr) gpr {
	r := p.gpr()
	p.move(r, src)
	return r
}

func (p *program) bits(b uint64) vec {
	v := p.vec()
	p.splatBits(v, b)
	return v
}

func (p *program) constant(x float64) vec { return p.bits(math.Float64bits(x)) }

func (p *program) loaded(src mem) vec {
	v := p.vec()
	p.load(v, src)
	return v
}

func (p *program) newLabel() string {
	p.labels++
	return fmt.Sprintf("l%d", p.labels)
}

// repeat runs body as often as the argument called count says: at least once.
func (p *program) repeat(count string, body func()) {
	n, top := p.arg(count), p.newLabel()
	p.label(top)
	body()
	p.countDown(n, top)
	p.release(n)
}

// ifSet runs body unless r is zero.
func (p *program) ifSet(r gpr, body func()) {
	skip := p.newLabel()
	p.jumpIfZero(r, skip)
	body()
	p.label(skip)
}

// sweep runs body once per vector of count groups of eight elements, and
// moves the pointers along. at is the vector's offset within its group.
func (p *program) sweep(count string, pointers []gpr, body func(at int)) {
	p.repeat(count, func() {
		for at := 0; at < 8; at += p.lanes() {
			body(at)
		}
		for _, r := range pointers {
			p.advance(r, 8)
		}
	})
}
