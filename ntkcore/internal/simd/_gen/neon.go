package main

import (
	"bytes"
	"fmt"
	"slices"
)

// neon is Advanced SIMD on arm64. It keeps R15 and V31 for itself. avo has no
// arm64, so it prints Go assembly directly; the floating-point vector
// instructions that Go's assembler lacks are written as words.
type neon struct {
	precision
	text   bytes.Buffer
	params []param
}

const (
	spareGPR gpr = 15
	spareVec vec = 31
)

func (m *neon) lanes() int            { return 2 }
func (m *neon) squarings() int        { return 1 }
func (m *neon) registers() (int, int) { return int(spareVec), int(spareGPR) }

func (m *neon) emit(format string, args ...any) { fmt.Fprintf(&m.text, "\t"+format+"\n", args...) }

// sized returns the encoding of an instruction on float64 at the current precision, and its lanes' name.
func (m *neon) sized(code uint32) (uint32, string) {
	const double = 1 << 22
	if m.single {
		return code &^ double, "4s"
	}
	return code, "2d"
}

func (m *neon) word(name string, code uint32, dst, a, b vec) {
	code, lanes := m.sized(code)
	m.emit("WORD $0x%08x // %s v%d.%[6]s, v%[4]d.%[6]s, v%[5]d.%[6]s", code|uint32(b<<16|a<<5|dst), name, dst, a, b, lanes)
}

func (m *neon) sqrt(dst, src vec) {
	code, lanes := m.sized(0x6ee1f800)
	m.emit("WORD $0x%08x // fsqrt v%d.%s, v%d.%[3]s", code|uint32(src<<5|dst), dst, lanes, src)
}

func (m *neon) fma(acc, a, b vec) {
	lanes := "D2"
	if m.single {
		lanes = "S4"
	}
	m.emit("VFMLA V%d.%[4]s, V%[2]d.%[4]s, V%[3]d.%[4]s", b, a, acc, lanes)
}

func (m *neon) rootEstimate() func(v vec) { return nil }

func (m *neon) mulAdd(v, a, b vec) {
	m.op(or, spareVec, b, b)
	m.fma(spareVec, v, a)
	m.op(or, v, spareVec, spareVec)
}

func (m *neon) addLoaded(acc vec, src mem) {
	m.load(spareVec, src)
	m.op(add, acc, acc, spareVec)
}

func (m *neon) fmaLoaded(acc, a vec, src mem) {
	m.load(spareVec, src)
	m.fma(acc, a, spareVec)
}

func (m *neon) begin(symbol string, r routine) {
	m.params = r.params
	fmt.Fprintf(&m.text, "\n// func %s%s\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", symbol, r.signature(), symbol, 8*len(r.params))
}

func (m *neon) end() { m.emit("RET") }

func (m *neon) assembly() []byte {
	return append([]byte(header+"#include \"textflag.h\"\n"), m.text.Bytes()...)
}

func (m *neon) loadArg(dst gpr, name string) {
	at := slices.IndexFunc(m.params, func(p param) bool { return p.name == name })
	m.emit("MOVD %s+%d(FP), R%d", name, 8*at, dst)
}

func (m *neon) loadInt(dst gpr, src mem)       { m.emit("MOVD %d(R%d), R%d", 8*src.offset, src.base, dst) }
func (m *neon) jump(label string)              { m.emit("JMP %s", label) }
func (m *neon) move(dst, src gpr)              { m.emit("MOVD R%d, R%d", src, dst) }
func (m *neon) advance(p gpr, n int)           { m.emit("ADD $%d, R%d", 8*n, p) }
func (m *neon) advanceBy(p, n gpr)             { m.emit("ADD R%d<<3, R%d", n, p) }
func (m *neon) label(name string)              { fmt.Fprintf(&m.text, "\n%s:\n", name) }
func (m *neon) jumpIfZero(r gpr, label string) { m.emit("CBZ R%d, %s", r, label) }

func (m *neon) takeOrJump(r gpr, n int, label string) {
	m.emit("CMP $%d, R%d", n, r)
	m.emit("BLT %s", label)
	m.emit("SUB $%d, R%d", n, r)
}

func (m *neon) countDown(r gpr, label string) {
	m.emit("SUBS $1, R%d", r)
	m.emit("BNE %s", label)
}

func (m *neon) splatArg(dst vec, name string) {
	m.loadArg(spareGPR, name)
	m.emit("VDUP R%d, V%d.D2", spareGPR, dst)
}

func (m *neon) splatBits(dst vec, bits uint64) {
	m.emit("MOVD $0x%x, R%d", bits, spareGPR)
	m.emit("VDUP R%d, V%d.D2", spareGPR, dst)
}

func (m *neon) splat(dst vec, src mem) {
	m.emit("ADD $%d, R%d, R%d", 8*src.offset, src.base, spareGPR)
	m.emit("VLD1R (R%d), [V%d.D2]", spareGPR, dst)
}

func (m *neon) splatNumber(dst vec, base gpr, index int) {
	if !m.single {
		m.splat(dst, mem{base, index})
		return
	}
	m.emit("ADD $%d, R%d, R%d", 4*index, base, spareGPR)
	m.emit("VLD1R (R%d), [V%d.S4]", spareGPR, dst)
}

func (m *neon) copy(dst, src vec)      { m.op(or, dst, src, src) }
func (m *neon) load(dst vec, src mem)  { m.emit("FMOVQ %d(R%d), F%d", 8*src.offset, src.base, dst) }
func (m *neon) store(dst mem, src vec) { m.emit("FMOVQ F%d, %d(R%d)", src, 8*dst.offset, dst.base) }

func (m *neon) loadWidened(dst vec, src mem) {
	m.emit("FMOVD %d(R%d), F%d", 8*src.offset, src.base, dst)
	m.emit("WORD $0x%08x // fcvtl v%d.2d, v%[2]d.2s", 0x0e617800|uint32(dst<<5|dst), dst)
}

func (m *neon) prefetch(at mem) { m.emit("PRFM %d(R%d), PSTL2KEEP", 8*at.offset, at.base) }

func (m *neon) op(o op, dst, a, b vec) {
	if name, ok := map[op]string{and: "VAND", or: "VORR", xor: "VEOR"}[o]; ok {
		m.emit("%s V%d.B16, V%d.B16, V%d.B16", name, b, a, dst)
		return
	}
	encoding := map[op]struct {
		name string
		code uint32
	}{
		add: {"fadd", 0x4e60d400}, sub: {"fsub", 0x4ee0d400}, mul: {"fmul", 0x6e60dc00},
		minimum: {"fmin", 0x4ee0f400}, maximum: {"fmax", 0x4e60f400}, div: {"fdiv", 0x6e60fc00},
	}[o]
	m.word(encoding.name, encoding.code, dst, a, b)
}

func (m *neon) shiftRight(dst, src vec, bits int) {
	m.emit("VUSHR $%d, V%d.D2, V%d.D2", bits, src, dst)
}

func (m *neon) shiftLeft(dst, src vec, bits int) {
	m.emit("VSHL $%d, V%d.D2, V%d.D2", bits, src, dst)
}

// less marks the lanes where a < b, in the spare register.
func (m *neon) less(a, b vec) { m.word("fcmgt", 0x6ee0e400, spareVec, b, a) }

func (m *neon) replaceIfLess(dst, a, b, value vec) {
	m.less(a, b)
	m.emit("VBIT V%d.B16, V%d.B16, V%d.B16", spareVec, value, dst)
}

func (m *neon) jumpIfNoneLess(a, b vec, label string) {
	m.less(a, b)
	m.emit("VADDP V%d.D2, V%[1]d.D2, V%[1]d.D2", spareVec)
	m.emit("VMOV V%d.D[0], R%d", spareVec, spareGPR)
	m.jumpIfZero(spareGPR, label)
}

func (m *neon) transposed(p *program, rows []vec) []vec {
	first := p.vec()
	m.emit("VZIP1 V%d.D2, V%d.D2, V%d.D2", rows[1], rows[0], first)
	m.emit("VZIP2 V%d.D2, V%d.D2, V%[2]d.D2", rows[1], rows[0])
	p.free(rows[1])
	return []vec{first, rows[0]}
}

// evaluate sums, per lane and polynomial, the even and the odd powers side by
// side in one register, then transposes the sums back into lanes.
func (m *neon) evaluate(p *program, table, work gpr) (a, b vec) {
	var sums [2][]vec
	piece, square := p.gpr(), p.vec()
	for lane := range 2 {
		m.emit("MOVD %d(R%d), R%d", 8*(offsetsAt+lane), work, piece)
		m.emit("ADD R%d, R%d", table, piece)
		p.splat(square, mem{work, powersAt + lane})
		for which := range 2 {
			sum := p.loaded(mem{piece, pieceSize - 4 + 2*which})
			for at := pieceSize - 8; at >= 0; at -= 4 {
				next := p.loaded(mem{piece, at + 2*which})
				p.fma(next, sum, square)
				p.free(sum)
				sum = next
			}
			sums[which] = append(sums[which], sum)
		}
	}
	t := p.loaded(mem{work, argumentsAt})
	join := func(v []vec) vec {
		v = m.transposed(p, v)
		p.fma(v[0], v[1], t)
		p.free(v[1])
		return v[0]
	}
	a, b = join(sums[0]), join(sums[1])
	p.free(t, square)
	p.release(piece)
	return a, b
}
