package warped

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/tile"
)

// Swaps is some rows, each with one set of columns after the other taken from its donor.
type Swaps struct {
	Rows, Donors linalg.Matrix
	Sets         [][]int
}

// AddSwapped adds factor·Σ_j alpha[j]·k(row, y_j) to dst, which has a row for each set and then each
// of the swaps' rows. An entry is updated for the swapped columns alone, so its cost does not grow with the others.
func (k *Kernel) AddSwapped(job *ntkcore.Job, dst linalg.Matrix, factor float64, swaps Swaps, y ntkcore.Data, alpha linalg.Matrix) error {
	be, err := compute.Backend(job.Options)
	if err != nil {
		return err
	}
	return job.InBlocks(y.Len(), simd.MaxRun, func(job *ntkcore.Job, first, end int) error {
		others := k.newRun(job, y.Slice(first, end), linalg.Rows(alpha, first, end))
		return job.Parallel(swaps.Rows.Rows, 16, func(first, end int) error {
			s := newSwapper(be, k, others)
			for i := first; i < end; i++ {
				s.start(linalg.Row(swaps.Rows, i), linalg.Row(swaps.Donors, i))
				for at, set := range swaps.Sets {
					entries, sums := s.entries(set), linalg.Row(dst, at*swaps.Rows.Rows+i)
					for target := range sums {
						sums[target] += factor * floats.Dot(entries, linalg.Row(others.alpha, target))
					}
				}
			}
			return nil
		})
	})
}

// run is some rows, as the columns of these matrices, and padded to whole panels.
type run struct {
	norms []float64
	// The product of a row's unmixed coordinates with the duals is that of both rows' mixed ones.
	duals, places, alpha linalg.Matrix
}

func (k *Kernel) newRun(job *ntkcore.Job, y ntkcore.Data, alpha linalg.Matrix) run {
	n, width := tile.Pad(y.Len(), simd.Panel), k.width()
	r := run{linalg.Ones(job, n), linalg.New(job, width, n), linalg.New(job, k.columns(), n), linalg.New(job, alpha.Cols, n)}
	setColumn := func(m linalg.Matrix, j int, values []float64) {
		linalg.Assign(linalg.Block(m, 0, j, m.Rows, 1), linalg.Column(values))
	}
	scratch, dual, mixed, places := y.Scratch(), make([]float64, width), make([]float64, width), make([]float64, k.columns())
	for j := range y.Len() {
		row, _ := y.Row(j, scratch)
		k.mapRow(row, dual, places)
		k.mix(mixed, dual)
		r.norms[j] = floats.Norm(mixed, 2)
		if numbers := len(k.Warps); len(k.Mixing) > 0 {
			clear(dual[:numbers])
			for column, value := range mixed[:numbers] {
				floats.AddScaled(dual[:numbers], value, k.Mixing[column*numbers:][:numbers])
			}
		}
		setColumn(r.duals, j, dual)
		setColumn(r.places, j, places)
		setColumn(r.alpha, j, linalg.Row(alpha, j))
	}
	return r
}

// sums is what the entries between one row and a run are made of.
type sums struct{ products, distances, additiveLosses [simd.MaxRun]float64 }

// mapped is a row's unmixed coordinates and its places.
type mapped struct{ coordinates, places []float64 }

// swapper is one thread's room for the swaps of one row at a time.
type swapper struct {
	*Kernel
	be          *simd.Backend
	others      run
	spanWeights []float64
	additive    float64
	starts      []int // of each column's coordinates

	row, donor     mapped
	unmixed, mixed []float64
	own, swapped   sums
	gaps, decays   [simd.MaxRun]float64
	slopes         [simd.MaxRun]float64
	work           simd.Work
}

func newSwapper(be *simd.Backend, k *Kernel, others run) *swapper {
	coordinates := func() []float64 { return make([]float64, k.width()) }
	s := &swapper{
		Kernel: k, be: be, others: others, starts: []int{0}, unmixed: coordinates(), mixed: coordinates(),
		row: mapped{coordinates(), make([]float64, k.columns())}, donor: mapped{coordinates(), make([]float64, k.columns())},
	}
	s.spanWeights, s.additive = k.spanWeights()
	for column := range k.columns() {
		count := 1
		if column >= len(k.Warps) {
			count = len(k.Categories[column-len(k.Warps)].Lengths)
		}
		s.starts = append(s.starts, s.starts[column]+count)
	}
	return s
}

func (s *swapper) start(row, donor []float64) {
	s.mapRow(row, s.row.coordinates, s.row.places)
	s.mapRow(donor, s.donor.coordinates, s.donor.places)
	s.own = sums{}
	for at, coordinate := range s.row.coordinates {
		s.addCoordinate(&s.own, at, coordinate)
	}
	for column := range s.row.places {
		s.addSpans(&s.own, column, s.row.places[column:], 1)
	}
}

func (s *swapper) addCoordinate(dst *sums, at int, coordinate float64) {
	if coordinate != 0 {
		floats.AddScaled(dst.products[:len(s.others.norms)], coordinate, linalg.Row(s.others.duals, at))
	}
}

// addSpans takes the first of the places.
func (s *swapper) addSpans(dst *sums, column int, place []float64, sign float64) {
	places, weights := linalg.Row(s.others.places, column), [2]float64{sign * s.spanWeights[2*column], sign * s.spanWeights[2*column+1]}
	n := len(places)
	s.be.Spans(s.decays[:], s.slopes[:], place, places, weights[:], n/simd.Panel)
	floats.Add(dst.distances[:n], s.decays[:n])
	floats.Add(dst.additiveLosses[:n], s.slopes[:n])
}

// entries returns the kernel between the run and the row with a set of the donor's columns.
func (s *swapper) entries(set []int) []float64 {
	s.swapped = s.own
	copy(s.unmixed, s.row.coordinates)
	for _, column := range set {
		for at := s.starts[column]; at < s.starts[column+1]; at++ {
			s.unmixed[at] = s.donor.coordinates[at]
			s.addCoordinate(&s.swapped, at, s.donor.coordinates[at]-s.row.coordinates[at])
		}
		s.addSpans(&s.swapped, column, s.row.places[column:], -1)
		s.addSpans(&s.swapped, column, s.donor.places[column:], 1)
	}
	s.mix(s.mixed, s.unmixed)
	n, norm := len(s.others.norms), math.Sqrt(floats.Dot(s.mixed, s.mixed))
	entries, chords, decays := s.gaps[:n], s.swapped.products[:n], s.decays[:n]
	for j, product := range chords {
		cosine := product / (norm * s.others.norms[j])
		if math.Abs(cosine) > 1 {
			cosine = math.Copysign(1, cosine)
		}
		entries[j] = simd.Gap(cosine)
		chords[j] = 1 - cosine
	}
	s.be.Lookup(entries, nil, ntkTable(), entries, s.others.norms, norm, &[4]float64{s.Plain, s.Biased}, &s.work)
	s.be.Decay(decays, s.slopes[:], chords, s.Curvature, smoothSquarings)
	floats.AddScaled(entries, s.Smooth, decays)
	s.be.Decay(decays, s.slopes[:], s.swapped.distances[:n], 1, productSquarings)
	floats.AddScaled(entries, s.Product, decays)
	floats.Sub(entries, s.swapped.additiveLosses[:n])
	floats.AddConst(s.additive, entries)
	return entries
}
