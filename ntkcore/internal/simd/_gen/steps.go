package main

// step makes the routine of simd.Lanes.Step for one of the activations' loops.
func step(name string, loop dualLoop) routine {
	params := []param{
		{"state", pointer}, {"x", pointer}, {"z", pointer}, {"constants", pointer}, {"weight", float},
		{"own", pointer}, {"others", pointer}, {"stride", integer}, {"channels", integer}, {"count", integer},
	}
	return routine{name, params, func(p *program) {
		state, z, constants, others := p.arg("state"), p.arg("z"), p.arg("constants"), p.arg("others")
		x := leftSide{program: p, pointer: p.arg("x"), shared: true}
		covariances := func(s streams) wide {
			weight := p.floatArg("weight")
			covariance, ntk := s.loaded(state, 0), s.loaded(state, 1)
			s.op(mul, covariance, covariance, s.shared(weight))
			addInputs(s, covariance, others)
			for k := range s.spots {
				p.mulAdd(ntk[k], weight, covariance[k])
			}
			s.store(state, 1, ntk)
			p.free(weight)
			s.free(ntk)
			return covariance
		}
		loop(p, func(s streams) dual { return dual{s, x, state, z, constants} }, covariances, func(places int) {
			p.advance(state, places*pair)
			p.advance(z, places*pair)
			p.advance(others, places*cell)
		})
	}}
}

// addInputs adds the products of the argument "own" with the cells at others, channel by channel.
func addInputs(s streams, covariance wide, others gpr) {
	p := s.p
	channels := p.arg("channels")
	p.ifSet(channels, func() {
		own, from, stride := p.arg("own"), p.clone(others), p.arg("stride")
		p.times(channels, func() {
			left := p.splatted(mem{own, 0})
			for k, spot := range s.spots {
				right := p.loaded(mem{from, spot.place*cell + spot.at})
				p.fma(covariance[k], left, right)
				p.free(right)
			}
			p.free(left)
			p.advance(own, 1)
			p.advanceBy(from, stride)
		})
		p.release(own, from, stride)
	})
	p.release(channels)
}
