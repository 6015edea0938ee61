package words

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/linalg"
)

// Projection gives each text its numbers. It is safe for concurrent use.
type Projection struct {
	Terms    []string
	Rarities []float64     // each term's inverse document frequency
	Basis    linalg.Matrix // a row for each term, and a column for each number

	positions compute.Lazy[map[string]int]
}

// Check reports an error unless the fields agree in size.
func (p *Projection) Check() error {
	if len(p.Rarities) != len(p.Terms) || p.Basis.Rows != len(p.Terms) {
		return fault.Invalid("each term of a text needs a rarity, and a row of the basis")
	}
	return nil
}

// Project returns a row of numbers for each text. They are all 0 if it has no known term.
func (p *Projection) Project(job *ntkcore.Job, texts []string) (linalg.Matrix, error) {
	numbers := linalg.New(job, len(texts), p.Basis.Cols)
	return numbers, job.InBlocks(len(texts), 4096, func(job *ntkcore.Job, first, end int) error {
		own, err := p.vectorsOf(job, texts[first:end])
		if err == nil {
			own.times(linalg.Rows(numbers, first, end), p.Basis)
			round(linalg.Rows(numbers, first, end))
		}
		return err
	})
}

// round makes numbers equal that differ only by rounding, which a warp could otherwise magnify.
func round(numbers linalg.Matrix) {
	const steps = 1 << 24
	for at, value := range numbers.Data {
		numbers.Data[at] = math.Round(value*steps) / steps
	}
}

// vectors is a sparse matrix with a row for each text, and a column for each term.
type vectors struct {
	rarities []float64
	terms    [][]int32 // those of each text
	factors  []float64 // that give the rows the length 1
}

func (p *Projection) vectorsOf(job *ntkcore.Job, texts []string) (vectors, error) {
	positions, _ := p.positions.Get(job, func(*ntkcore.Job) (map[string]int, error) {
		positions := make(map[string]int, len(p.Terms))
		for position, term := range p.Terms {
			positions[term] = position
		}
		return positions, nil
	})
	v := vectors{p.Rarities, make([][]int32, len(texts)), job.Floats(len(texts))}
	return v, job.ForEach(len(texts), 64, func(i int) {
		squares := 0.0
		for _, term := range termsOf(texts[i]) {
			if position, isKnown := positions[term]; isKnown {
				v.terms[i] = append(v.terms[i], int32(position))
				squares += p.Rarities[position] * p.Rarities[position]
			}
		}
		v.factors[i] = 1 / math.Sqrt(max(squares, 1))
	})
}

// times sets dst, which has a row for each text, to v·byTerm.
func (v vectors) times(dst, byTerm linalg.Matrix) {
	clear(dst.Data)
	for i, terms := range v.terms {
		for _, term := range terms {
			floats.AddScaled(linalg.Row(dst, i), v.factors[i]*v.rarities[term], linalg.Row(byTerm, int(term)))
		}
	}
}

// transposedTimes sets dst, which has a row for each term, to vᵀ·byText.
func (v vectors) transposedTimes(dst, byText linalg.Matrix) {
	clear(dst.Data)
	for i, terms := range v.terms {
		for _, term := range terms {
			floats.AddScaled(linalg.Row(dst, int(term)), v.factors[i]*v.rarities[term], linalg.Row(byText, i))
		}
	}
}
