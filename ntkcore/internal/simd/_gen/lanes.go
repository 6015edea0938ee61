package main

// The routines of simd.laneRoutines. A cell is 8 words, and a pair two cells.
const (
	cell = 8
	pair = 2 * cell
)

// Where an activation finds its constants, after two of its own.
const (
	limitAt = iota + 2
	oneAt
	twoAt
	signAt
	magnitudeAt
	negatedLimitAt
	tinyAt
	minusOneAt
	rootSeriesAt
	polynomialAt = rootSeriesAt + 3
	mirrorAt     = polynomialAt + 18 // a wave's κ, then 1-κ and 1+κ
)

var laneRoutines = []routine{
	products,
	sums,
	boxes,
	activation("kink", kink),
	activation("erf", erf),
	activation("gelu", byFormula(8, gelu)),
	activation("wave", byFormula(6, wave)),
	activation("sign", sign),
	activation("scale", byFormula(4, scale)),
	step("stepKink", kink),
	step("stepErf", erf),
	step("stepGELU", byFormula(8, gelu)),
	step("stepWave", byFormula(6, wave)),
	step("stepSign", sign),
	step("stepScale", byFormula(4, scale)),
	series,
	cellProduct,
	gather,
	matmul,
	power,
}

func (p *program) splatted(src mem) vec {
	v := p.vec()
	p.splat(v, src)
	return v
}

// either runs one body if r is not zero, and the other if it is.
func (p *program) either(r gpr, set, zero func()) {
	other, end := p.newLabel(), p.newLabel()
	p.jumpIfZero(r, other)
	set()
	p.jump(end)
	p.label(other)
	zero()
	p.label(end)
}

// times runs body as often as n says, at least once, and uses n up.
func (p *program) times(n gpr, body func()) {
	top := p.newLabel()
	p.label(top)
	body()
	p.countDown(n, top)
}

// leftSide reads the numbers of X: a word for all lanes or, if paired, a cell.
type leftSide struct {
	*program
	pointer gpr
	paired  bool
	shared  bool // whether the first place serves for all
}

func (x leftSide) size() int {
	if x.paired {
		return cell
	}
	return 1
}

// read returns the k-th number, for the lanes that start at word at.
func (x leftSide) read(k, at int) vec {
	if x.paired {
		return x.loaded(mem{x.pointer, k*cell + at})
	}
	return x.splatted(mem{x.pointer, k})
}

func (p *program) withLeftSide(body func(x leftSide)) {
	x, paired := p.arg("x"), p.arg("paired")
	p.either(paired, func() { body(leftSide{p, x, true, false}) }, func() { body(leftSide{p, x, false, false}) })
}

var products = routine{
	"products",
	[]param{{"dst", pointer}, {"x", pointer}, {"z", pointer}, {"channels", integer}, {"count", integer}, {"paired", integer}},
	func(p *program) {
		dst, z, zero := p.arg("dst"), p.arg("z"), p.vec()
		p.zero(zero)
		totals := p.vecs(cell / p.lanes())
		p.withLeftSide(func(x leftSide) {
			p.repeat("count", func() {
				for _, total := range totals {
					p.zero(total)
				}
				p.repeat("channels", func() {
					for k, total := range totals {
						left, right := x.read(0, k*p.lanes()), p.loaded(mem{z, k * p.lanes()})
						p.fma(total, left, right)
						p.free(left, right)
					}
					p.advance(x.pointer, x.size())
					p.advance(z, cell)
				})
				for k, total := range totals {
					p.store(mem{dst, k * p.lanes()}, total)
					p.store(mem{dst, cell + k*p.lanes()}, zero)
				}
				p.advance(dst, pair)
			})
		})
	},
}

// affine holds a simd.Affine.
type affine struct{ weight, bias, tangent vec }

func (p *program) affineArg() affine {
	scalars := p.arg("affine")
	defer p.release(scalars)
	return affine{p.splatted(mem{scalars, 0}), p.splatted(mem{scalars, 1}), p.splatted(mem{scalars, 2})}
}

func (p *program) applyAffine(a affine, covariance, ntk vec) {
	p.mulAdd(covariance, a.weight, a.bias)
	p.op(mul, ntk, ntk, a.weight)
	p.fma(ntk, covariance, a.tangent)
}

// Where the fields of a run lie; see simd.Runs.
const (
	runUnusual = iota
	runCount
	runStep
	runTaps
	runOffsets
)

var sums = routine{
	"sums",
	[]param{{"dst", pointer}, {"src", pointer}, {"runs", integers}, {"count", integer}, {"affine", pointer}, {"accumulate", integer}},
	func(p *program) {
		s := summation{program: p, dst: p.arg("dst"), runs: p.arg("runs"), accumulate: p.arg("accumulate")}
		s.affine = p.affineArg()
		s.totals = p.vecs(pair / p.lanes())
		p.repeat("count", func() {
			unusual := s.field(runUnusual)
			p.release(unusual)
			p.either(unusual, s.anyTaps, s.threeTaps)
			taps := s.field(runTaps)
			p.advance(s.runs, runOffsets)
			p.advanceBy(s.runs, taps)
			p.release(taps)
		})
	},
}

type summation struct {
	*program
	dst, runs, accumulate gpr
	affine                affine
	totals                []vec // one pair
}

func (s summation) field(at int) gpr {
	r := s.gpr()
	s.loadInt(r, mem{s.runs, at})
	return r
}

func (s summation) addPair(from gpr) {
	for k, total := range s.totals {
		s.addLoaded(total, mem{from, k * s.lanes()})
	}
}

// threeTaps keeps a pointer for each tap of the usual window.
func (s summation) threeTaps() {
	var from []gpr
	for k := range 3 {
		offset := s.field(runOffsets + k)
		from = append(from, s.arg("src"))
		s.advanceBy(from[k], offset)
		s.release(offset)
	}
	count, step := s.field(runCount), s.field(runStep)
	s.times(count, func() {
		for k, total := range s.totals {
			s.load(total, mem{from[0], k * s.lanes()})
		}
		s.addPair(from[1])
		s.addPair(from[2])
		for _, r := range from {
			s.advanceBy(r, step)
		}
		s.finish()
	})
	s.release(append(from, count, step)...)
}

func (s summation) anyTaps() {
	src, count, step := s.arg("src"), s.field(runCount), s.field(runStep)
	s.times(count, func() {
		for _, total := range s.totals {
			s.zero(total)
		}
		taps, next := s.field(runTaps), s.clone(s.runs)
		s.ifSet(taps, func() {
			s.times(taps, func() {
				from, offset := s.clone(src), s.gpr()
				s.loadInt(offset, mem{next, runOffsets})
				s.advanceBy(from, offset)
				s.addPair(from)
				s.advance(next, 1)
				s.release(from, offset)
			})
		})
		s.release(taps, next)
		s.advanceBy(src, step)
		s.finish()
	})
	s.release(src, count, step)
}

// finish applies the affine map to the totals, and stores them.
func (s summation) finish() {
	half := len(s.totals) / 2
	for k, covariance := range s.totals[:half] {
		s.applyAffine(s.affine, covariance, s.totals[half+k])
	}
	s.ifSet(s.accumulate, func() { s.addPair(s.dst) })
	for k, total := range s.totals {
		s.store(mem{s.dst, k * s.lanes()}, total)
	}
	s.advance(s.dst, pair)
}
