package main

import (
	"bytes"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is AVX2 with FMA (four lanes) or AVX-512 F and DQ (eight lanes).
// It keeps AX and the last vector register for itself.
type x86 struct {
	precision
	c     *build.Context
	width int
}

var generals = []reg.GPPhysical{
	reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14,
}

func newX86(lanes int) *x86 { return &x86{c: build.NewContext(), width: lanes} }

func (m *x86) wide() bool            { return m.width == 8 }
func (m *x86) lanes() int            { return m.width }
func (m *x86) registers() (int, int) { return 4*m.width - 1, len(generals) }
func (m *x86) spare() reg.Register   { return m.v(vec(4*m.width - 1)) }

func (m *x86) v(v vec) reg.Register {
	if m.wide() {
		return reg.Vector.Lookup(reg.Index(v), reg.S512)
	}
	return reg.Vector.Lookup(reg.Index(v), reg.S256)
}

func address(a mem) operand.Mem { return operand.Mem{Base: generals[a.base], Disp: 8 * a.offset} }

func (m *x86) begin(symbol string, r routine) {
	m.c.Function(symbol)
	m.c.Attributes(attr.NOSPLIT)
	m.c.SignatureExpr("func" + r.signature())
}

func (m *x86) end() {
	m.c.VZEROUPPER()
	m.c.RET()
}

func (m *x86) assembly() []byte {
	file, err := m.c.Result()
	check(err)
	check(pass.Compile.Execute(file))
	text, err := printer.NewGoAsm(printer.Config{Name: "_gen"}).Print(file)
	check(err)
	return append(bytes.TrimRight(text, "\n"), '\n')
}

func (m *x86) loadArg(dst gpr, name string) { m.c.Load(m.c.Param(name), generals[dst]) }
func (m *x86) loadInt(dst gpr, src mem)     { m.c.MOVQ(address(src), generals[dst]) }
func (m *x86) jump(label string)            { m.c.JMP(operand.LabelRef(label)) }
func (m *x86) move(dst, src gpr)            { m.c.MOVQ(generals[src], generals[dst]) }
func (m *x86) advance(p gpr, n int)         { m.c.ADDQ(operand.I32(8*n), generals[p]) }
func (m *x86) label(name string)            { m.c.Label(name) }

func (m *x86) advanceBy(p, n gpr) {
	m.c.LEAQ(operand.Mem{Base: generals[p], Index: generals[n], Scale: 8}, generals[p])
}

func (m *x86) jumpIfZero(r gpr, label string) {
	m.c.TESTQ(generals[r], generals[r])
	m.c.JZ(operand.LabelRef(label))
}

func (m *x86) takeOrJump(r gpr, n int, label string) {
	m.c.CMPQ(generals[r], operand.I8(n))
	m.c.JL(operand.LabelRef(label))
	m.c.SUBQ(operand.I8(n), generals[r])
}

func (m *x86) countDown(r gpr, label string) {
	m.c.DECQ(generals[r])
	m.c.JNZ(operand.LabelRef(label))
}

func (m *x86) splatArg(dst vec, name string) {
	arg, err := m.c.Param(name).Resolve()
	check(err)
	m.c.VBROADCASTSD(arg.Addr, m.v(dst))
}

func (m *x86) splatBits(dst vec, bits uint64) {
	low := reg.Vector.Lookup(reg.Index(dst), reg.S128)
	m.c.MOVQ(operand.U64(bits), reg.RAX)
	m.c.VMOVQ(reg.RAX, low)
	m.c.VBROADCASTSD(low, m.v(dst))
}

func (m *x86) splat(dst vec, src mem) { m.c.VBROADCASTSD(address(src), m.v(dst)) }
func (m *x86) copy(dst, src vec)      { m.c.VMOVAPD(m.v(src), m.v(dst)) }
func (m *x86) load(dst vec, src mem)  { m.c.VMOVUPD(address(src), m.v(dst)) }
func (m *x86) store(dst mem, src vec) { m.c.VMOVUPD(m.v(src), address(dst)) }

func (m *x86) loadWidened(dst vec, src mem) { m.c.VCVTPS2PD(address(src), m.v(dst)) }

func (m *x86) splatNumber(dst vec, base gpr, index int) {
	if m.single {
		m.c.VBROADCASTSS(operand.Mem{Base: generals[base], Disp: 4 * index}, m.v(dst))
		return
	}
	m.splat(dst, mem{base, index})
}

// instruction emits itself, with its operands.
type instruction = func(...operand.Op)

func (m *x86) pick(double, single instruction) instruction {
	if m.single {
		return single
	}
	return double
}

func (m *x86) fma(acc, a, b vec)  { m.pick(m.c.VFMADD231PD, m.c.VFMADD231PS)(m.v(b), m.v(a), m.v(acc)) }
func (m *x86) mulAdd(v, a, b vec) { m.pick(m.c.VFMADD213PD, m.c.VFMADD213PS)(m.v(b), m.v(a), m.v(v)) }
func (m *x86) sqrt(dst, src vec)  { m.pick(m.c.VSQRTPD, m.c.VSQRTPS)(m.v(src), m.v(dst)) }

func (m *x86) rootEstimate() func(v vec) {
	if !m.wide() {
		return nil
	}
	return func(v vec) { m.pick(m.c.VRSQRT14PD, m.c.VRSQRT14PS)(m.v(v), m.v(v)) }
}

func (m *x86) addLoaded(acc vec, src mem) {
	m.pick(m.c.VADDPD, m.c.VADDPS)(address(src), m.v(acc), m.v(acc))
}

func (m *x86) fmaLoaded(acc, a vec, src mem) {
	m.pick(m.c.VFMADD231PD, m.c.VFMADD231PS)(address(src), m.v(a), m.v(acc))
}

func (m *x86) prefetch(at mem) { m.c.PREFETCHT1(address(at)) }

func (m *x86) op(o op, dst, a, b vec) {
	emit := map[op]instruction{
		add:     m.pick(m.c.VADDPD, m.c.VADDPS),
		sub:     m.pick(m.c.VSUBPD, m.c.VSUBPS),
		mul:     m.pick(m.c.VMULPD, m.c.VMULPS),
		div:     m.pick(m.c.VDIVPD, m.c.VDIVPS),
		minimum: m.pick(m.c.VMINPD, m.c.VMINPS),
		maximum: m.pick(m.c.VMAXPD, m.c.VMAXPS),
		and:     m.c.VANDPD,
		or:      m.c.VORPD,
		xor:     m.c.VXORPD,
	}[o]
	emit(m.v(b), m.v(a), m.v(dst))
}

func (m *x86) shiftRight(dst, src vec, bits int) {
	m.c.VPSRLQ(operand.U8(bits), m.v(src), m.v(dst))
}

func (m *x86) shiftLeft(dst, src vec, bits int) {
	m.c.VPSLLQ(operand.U8(bits), m.v(src), m.v(dst))
}

// less marks the lanes where a < b, in K1 or in the spare register.
func (m *x86) less(a, b vec) reg.Register {
	const lessThanQuiet = operand.U8(0x11)
	mask := m.spare()
	if m.wide() {
		mask = reg.K1
	}
	m.c.VCMPPD(lessThanQuiet, m.v(b), m.v(a), mask)
	return mask
}

func (m *x86) replaceIfLess(dst, a, b, value vec) {
	if mask := m.less(a, b); m.wide() {
		m.c.VMOVAPD(m.v(value), mask, m.v(dst))
	} else {
		m.c.VBLENDVPD(mask, m.v(value), m.v(dst), m.v(dst))
	}
}

func (m *x86) jumpIfNoneLess(a, b vec, label string) {
	if mask := m.less(a, b); m.wide() {
		m.c.KORTESTB(mask, mask)
	} else {
		m.c.VTESTPD(mask, mask)
	}
	m.c.JZ(operand.LabelRef(label))
}

// interleave consumes a and b, and pairs up their even and their odd elements.
func (m *x86) interleave(p *program, a, b vec) (even, odd vec) {
	even = p.vec()
	m.c.VUNPCKLPD(m.v(b), m.v(a), m.v(even))
	m.c.VUNPCKHPD(m.v(b), m.v(a), m.v(a))
	p.free(b)
	return even, a
}

// deal consumes a and b, and gathers their even and their odd 128-bit parts.
func (m *x86) deal(p *program, a, b vec) (even, odd vec) {
	even = p.vec()
	if m.wide() {
		m.c.VSHUFF64X2(operand.U8(0x88), m.v(b), m.v(a), m.v(even))
		m.c.VSHUFF64X2(operand.U8(0xdd), m.v(b), m.v(a), m.v(a))
	} else {
		m.c.VPERM2F128(operand.U8(0x20), m.v(b), m.v(a), m.v(even))
		m.c.VPERM2F128(operand.U8(0x31), m.v(b), m.v(a), m.v(a))
	}
	p.free(b)
	return even, a
}

// transposeParts transposes lanes/2 registers as a matrix of 128-bit parts.
func (m *x86) transposeParts(p *program, v []vec) []vec {
	for span := 1; span < len(v); span *= 2 {
		next := make([]vec, len(v))
		for i := range len(v) / 2 {
			next[i], next[i+len(v)/2] = m.deal(p, v[2*i], v[2*i+1])
		}
		v = next
	}
	return v
}

func (m *x86) transposed(p *program, rows []vec) []vec {
	even, odd := make([]vec, m.width/2), make([]vec, m.width/2)
	for i := range even {
		even[i], odd[i] = m.interleave(p, rows[2*i], rows[2*i+1])
	}
	even, odd = m.transposeParts(p, even), m.transposeParts(p, odd)
	var columns []vec
	for i := range even {
		columns = append(columns, even[i], odd[i])
	}
	return columns
}

func (m *x86) squarings() int { return m.width / 4 }

// evaluate gives each lane a whole register, in which Horner's rule runs over
// the piece's contiguous coefficients; no gather is needed. The partial sums
// are then transposed back into lanes, shrinking on the way.
func (m *x86) evaluate(p *program, table, work gpr) (a, b vec) {
	partial := func(lane int) vec {
		sum, power := p.vec(), m.spare()
		piece := operand.Mem{Base: generals[table], Index: reg.RAX, Scale: 1}
		m.c.MOVQ(address(mem{work, offsetsAt + lane}), reg.RAX)
		m.c.VBROADCASTSD(address(mem{work, powersAt + lane}), power)
		m.c.VMOVUPD(piece.Offset(8*(pieceSize-m.width)), m.v(sum))
		for at := pieceSize - 2*m.width; at >= 0; at -= m.width {
			m.c.VFMADD213PD(piece.Offset(8*at), power, m.v(sum))
		}
		return sum
	}
	pairs := make([]vec, m.width/2)
	for i := range pairs {
		even, odd := m.interleave(p, partial(2*i), partial(2*i+1))
		if t := address(mem{work, argumentsAt + 2*i}); m.wide() {
			m.c.VBROADCASTF64X2(t, m.spare())
		} else {
			m.c.VBROADCASTF128(t, m.spare())
		}
		m.c.VFMADD231PD(m.spare(), m.v(odd), m.v(even))
		p.free(odd)
		pairs[i] = even
	}
	sums := m.transposeParts(p, pairs)
	if m.wide() {
		square := p.loaded(mem{work, argumentsAt})
		p.op(mul, square, square, square)
		p.fma(sums[0], sums[2], square)
		p.fma(sums[1], sums[3], square)
		p.free(square, sums[2], sums[3])
	}
	return sums[0], sums[1]
}
