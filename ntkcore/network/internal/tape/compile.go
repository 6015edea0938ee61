package tape

import (
	"context"
	"math"

	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/network/internal/hermite"
)

// Plan is a compiled tape. It does not depend on any data, and is safe for concurrent use.
type Plan struct {
	program engine.Program // complete, but for the places and lengths of its series
	series  []pendingSeries

	rowCode     []rowInstruction
	vectors     int     // how many per-row values the program reads
	temporaries int     // how many others are alive at once
	blocks      []block // the coefficients that it reads, stored after the vectors

	checks    []check
	functions []hermite.Function
	products  []product
}

// pendingSeries is a Series instruction, by its position and those of its two blocks.
type pendingSeries struct{ instruction, left, right int }

// rowInstruction is a per-row step with its places assigned. A perRow source
// is a temporary here, and an ofLeft source one of the program's vectors.
type rowInstruction struct {
	step
	result source
}

// The last reader of a value is a step's position, or one of these.
const (
	unread  = -1
	forever = math.MaxInt32
)

// stepsPerCheck is how many steps are compiled between checks for cancellation.
const stepsPerCheck = 1 << 14

// compiler holds what is known of each value, under the index of its source.
type compiler struct {
	*Tape
	plan *Plan

	pairReaders []int32
	rowReaders  []int32
	registers   []int32
	rowPlaces   []source
	blockIndex  map[block]int
}

// Compile returns the plan that computes these per-pair outputs.
func (t *Tape) Compile(ctx context.Context, outputs []Value) (*Plan, error) {
	sources := make([]source, len(outputs))
	for i, output := range outputs {
		sources[i] = t.sourceOf(output)
	}
	c := compiler{
		Tape:        t,
		plan:        &Plan{checks: t.checks, functions: t.functions, products: t.products},
		pairReaders: allUnread(2 * len(t.pairs.list)),
		rowReaders:  allUnread(len(t.rows.list)),
		registers:   make([]int32, 2*len(t.pairs.list)),
		rowPlaces:   make([]source, len(t.rows.list)),
		blockIndex:  map[block]int{},
	}
	c.plan.program.Code = make([]engine.Instruction, 0, c.markPairs(sources))
	c.plan.rowCode = make([]rowInstruction, 0, c.markRows())
	c.emitRows()
	if err := c.emitPairs(ctx); err != nil {
		return nil, err
	}
	c.plan.program.Constants = t.constants
	for _, output := range sources {
		c.plan.program.Outputs = append(c.plan.program.Outputs, c.operand(output))
	}
	return c.plan, nil
}

func allUnread(values int) []int32 {
	readers := make([]int32, values)
	for i := range readers {
		readers[i] = unread
	}
	return readers
}

// read notes that a step, or the whole program, reads a value.
func (c *compiler) read(s source, reader int) {
	switch s.kind {
	case perPair:
		c.pairReaders[s.index] = max(c.pairReaders[s.index], int32(reader))
	case perRow:
		c.rowReaders[s.index] = max(c.rowReaders[s.index], int32(reader))
	case ofLeft, ofRight:
		c.rowReaders[s.index] = forever
	}
}

func (c *compiler) needsPair(position int) bool {
	return c.pairReaders[2*position] != unread || c.pairReaders[2*position+1] != unread
}

func (c *compiler) needsRow(position int) bool {
	op := rowOp(c.rows.list[position].op)
	return op == require || op == expand || c.rowReaders[position] != unread
}

// markPairs walks back from the outputs to find each value's last reader, and counts the steps needed.
func (c *compiler) markPairs(outputs []source) (needed int) {
	for _, output := range outputs {
		c.read(output, forever)
	}
	return c.mark(c.pairs.list, c.needsPair)
}

// markRows continues that walk through the per-row steps.
func (c *compiler) markRows() (needed int) { return c.mark(c.rows.list, c.needsRow) }

func (c *compiler) mark(list []step, needs func(position int) bool) (needed int) {
	for position := len(list) - 1; position >= 0; position-- {
		if needs(position) {
			c.read(list[position].a, position)
			c.read(list[position].b, position)
			needed++
		}
	}
	return needed
}

// pool hands out numbered places, the most recently freed first, since that is still in cache.
type pool struct {
	free []int32
	size int32
}

func (p *pool) take() int32 {
	if len(p.free) == 0 {
		p.size++
		return p.size - 1
	}
	last := len(p.free) - 1
	place := p.free[last]
	p.free = p.free[:last]
	return place
}

func (p *pool) give(place int32) { p.free = append(p.free, place) }

// expiring calls free for each operand of this kind that the step is the last to read.
func (s step) expiring(position int, of kind, readers []int32, free func(index int32)) {
	if s.a.kind == of && readers[s.a.index] == int32(position) {
		free(s.a.index)
	}
	if s.b.kind == of && readers[s.b.index] == int32(position) && s.b != s.a {
		free(s.b.index)
	}
}

func (c *compiler) emitRows() {
	var temporaries pool
	free := func(index int32) { temporaries.give(c.rowPlaces[index].index) }
	for position, s := range c.rows.list {
		if !c.needsRow(position) {
			continue
		}
		s.expiring(position, perRow, c.rowReaders, free)
		switch c.rowReaders[position] {
		case unread: // it has no result
		case forever:
			c.rowPlaces[position] = source{ofLeft, int32(c.plan.vectors)}
			c.plan.vectors++
		default:
			c.rowPlaces[position] = source{perRow, temporaries.take()}
		}
		s.a = c.rowPlace(s.a)
		s.b = c.rowPlace(s.b)
		c.plan.rowCode = append(c.plan.rowCode, rowInstruction{s, c.rowPlaces[position]})
	}
	c.plan.temporaries = int(temporaries.size)
}

func (c *compiler) rowPlace(s source) source {
	if s.kind == constant {
		return s
	}
	return c.rowPlaces[s.index]
}

func (c *compiler) emitPairs(ctx context.Context) error {
	var registers pool
	for position := range c.pairs.list {
		if position%stepsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if c.needsPair(position) {
			c.assignRegisters(position, &registers)
			c.emitPair(position)
		}
	}
	return nil
}

func hasTwoResults(op engine.Op) bool { return op >= engine.Kink && op <= engine.Slopes }

// assignRegisters finds room for a step's results, and frees what is dead after it.
func (c *compiler) assignRegisters(position int, registers *pool) {
	s := c.pairs.list[position]
	op := engine.Op(s.op)
	free := func(index int32) { registers.give(c.registers[index]) }
	first := int32(2 * position)
	if op < engine.Input {
		// Arithmetic may overwrite its operands, which keeps fewer registers in cache.
		s.expiring(position, perPair, c.pairReaders, free)
		c.registers[first] = registers.take()
		return
	}
	results := []int32{first}
	if hasTwoResults(op) {
		results = append(results, first+1)
	}
	for _, result := range results {
		c.registers[result] = registers.take()
	}
	s.expiring(position, perPair, c.pairReaders, free)
	for _, result := range results {
		if c.pairReaders[result] == unread {
			free(result)
		}
	}
}

func (c *compiler) emitPair(position int) {
	s := c.pairs.list[position]
	instruction := engine.Instruction{
		Op:     engine.Op(s.op),
		First:  int(c.registers[2*position]),
		Second: int(c.registers[2*position+1]),
		A:      c.operand(s.a),
		B:      c.operand(s.b),
	}
	switch instruction.Op {
	case engine.Input:
		instruction.Terms = int(s.detail)
	case engine.Series:
		factors := c.products[s.detail]
		c.plan.series = append(c.plan.series, pendingSeries{
			instruction: len(c.plan.program.Code),
			left:        c.keep(factors.left),
			right:       c.keep(factors.right),
		})
	}
	c.plan.program.Code = append(c.plan.program.Code, instruction)
}

// keep returns the position of a block among those that the program reads.
func (c *compiler) keep(b block) int {
	index, found := c.blockIndex[b]
	if !found {
		index = len(c.plan.blocks)
		c.blockIndex[b] = index
		c.plan.blocks = append(c.plan.blocks, b)
	}
	return index
}

func (c *compiler) operand(s source) engine.Operand {
	switch s.kind {
	case perPair:
		return engine.Operand{Kind: engine.Register, Index: int(c.registers[s.index])}
	case ofLeft:
		return engine.Operand{Kind: engine.Left, Index: int(c.rowPlaces[s.index].index)}
	case ofRight:
		return engine.Operand{Kind: engine.Right, Index: int(c.rowPlaces[s.index].index)}
	case constant:
		return engine.Operand{Kind: engine.Constant, Index: int(s.index)}
	}
	panic("tape: a per-row value needs a side")
}
