package main

// wide is one value in each of several streams.
type wide []vec

// streams emits each operation for several independent vectors in turn. A formula is
// one long chain of dependent steps, which the processor cannot overlap by itself.
type streams struct {
	p     *program
	spots []spot
}

// spot is where a stream's vector lies: in which place, and at which word of its cells.
type spot struct{ place, at int }

func (s streams) fresh() wide { return s.p.vecs(len(s.spots)) }

func (s streams) free(values ...wide) {
	for _, value := range values {
		s.p.free(value...)
	}
}

// shared returns one register for all streams.
func (s streams) shared(v vec) wide {
	value := make(wide, len(s.spots))
	for k := range value {
		value[k] = v
	}
	return value
}

func (s streams) op(o op, dst, a, b wide) {
	for k := range s.spots {
		s.p.op(o, dst[k], a[k], b[k])
	}
}

// result returns a op b in new registers.
func (s streams) result(o op, a, b wide) wide {
	dst := s.fresh()
	s.op(o, dst, a, b)
	return dst
}

func (s streams) fma(acc, a, b wide) {
	for k := range s.spots {
		s.p.fma(acc[k], a[k], b[k])
	}
}

// cellOf returns the address of a stream's part of one cell of its pair.
func (t spot) cellOf(base gpr, which int) mem { return mem{base, t.place*pair + which*cell + t.at} }

func (s streams) loaded(base gpr, which int) wide {
	value := s.fresh()
	for k, spot := range s.spots {
		s.p.load(value[k], spot.cellOf(base, which))
	}
	return value
}

func (s streams) store(base gpr, which int, value wide) {
	for k, spot := range s.spots {
		s.p.store(spot.cellOf(base, which), value[k])
	}
}

const mostStreams = 4

// streamsAt returns those of some places, from this one on.
func (p *program) streamsAt(first, places int) streams {
	s, perPlace := streams{p: p}, cell/p.lanes()
	for k := range places * perPlace {
		s.spots = append(s.spots, spot{first + k/perPlace, k % perPlace * p.lanes()})
	}
	return s
}

// inStreams runs body for count places, with as many streams as the registers allow at
// live registers each, and fewer for the last places. advance moves on by some places.
func (p *program) inStreams(live int, body func(streams), advance func(places int)) {
	width := mostStreams
	for width*live >= len(p.freeVecs) {
		width /= 2
	}
	count, perPlace := p.arg("count"), cell/p.lanes()
	for places := max(width/perPlace, 1); places > 0; places /= 2 {
		spots := p.streamsAt(0, places).spots
		top, end := p.newLabel(), p.newLabel()
		p.label(top)
		p.takeOrJump(count, places, end)
		for first := 0; first < len(spots); first += width {
			body(streams{p, spots[first:min(first+width, len(spots))]})
		}
		advance(places)
		p.jump(top)
		p.label(end)
	}
	p.release(count)
}
