package network

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/tape"
)

// A kernel sees a row only through each input's variance and cosine. The outputs of
// its plan for slopes are the kernel and its derivatives in these, for one input at a time.
const (
	valueOutput = iota
	byLogVarianceOutput
	byCosineOutput
)

// slopeSide is some dense rows, prepared for that plan.
type slopeSide struct {
	inputs
	values   []float64
	features int
}

func (k *Kernel) slopeSide(job *ntkcore.Job, x ntkcore.Data, values []float64) (slopeSide, error) {
	rows, err := dataset.Dense(x.Len(), x.Features(), values)
	if err != nil {
		return slopeSide{}, err
	}
	in, err := k.network.prepareInputs(job, rows)
	return slopeSide{in, values, x.Features()}, err
}

// rowsFor returns what the plan is told of the rows, of which this input moves; none if it is negative.
func (s slopeSide) rowsFor(moving int) tape.Rows {
	given := func(index int, dst []float64) {
		input := index / 2
		switch {
		case index%2 == 0:
			s.variances(input, dst)
		case input == moving:
			clear(dst)
			floats.AddConst(1, dst)
		default:
			clear(dst)
		}
	}
	return tape.Rows{Len: s.rows[0].Len(), Inputs: s.rows, Given: given}
}

// directions returns one input's columns of each row, over their norm.
func (s slopeSide) directions(job *ntkcore.Job, input int, columns []int) []float64 {
	norms := s.rows[input].Norms()
	units := job.Floats(len(norms) * len(columns))
	for i, norm := range norms {
		for at, column := range columns {
			units[i*len(columns)+at] = s.values[i*s.features+column] / cmp.Or(norm, 1)
		}
	}
	return units
}

// explicitColumns is inputColumns, with all columns written out.
func (n Network) explicitColumns(features int) ([][]int, error) {
	groups, err := n.inputColumns(features)
	for input, columns := range groups {
		for column := 0; columns == nil && column < features; column++ {
			groups[input] = append(groups[input], column)
		}
	}
	return groups, err
}

// offZero returns a copy of the values in which no input is zero, where it would have no direction.
func offZero(job *ntkcore.Job, values []float64, features int, groups [][]int, nudge float64) []float64 {
	moved := job.Floats(len(values))
	copy(moved, values)
	for row := range slices.Chunk(moved, features) {
		for _, columns := range groups {
			if !slices.ContainsFunc(columns, func(column int) bool { return row[column] != 0 }) {
				row[columns[0]] = nudge
			}
		}
	}
	return moved
}

// slopeVisitor gets the plan for the slopes in one input, bound to the two sides.
type slopeVisitor func(job *ntkcore.Job, input int, columns []int, left, right slopeSide, bound tape.Bound) error

// eachInput visits all inputs. The rows of x move, and those of y do not.
func (k *Kernel) eachInput(job *ntkcore.Job, x, y ntkcore.Data, dst []float64, visit slopeVisitor) error {
	if err := fault.CheckSize("the result", dst, x.Len(), x.Features()); err != nil {
		return err
	}
	if k == nil || x.Features() != y.Features() {
		return fault.Invalid("gradients need a kernel, and rows of equal widths")
	}
	job = job.Scope()
	defer job.Release()
	plan, err := k.compileSlopes(job.Context)
	if err != nil {
		return err
	}
	groups, err := k.network.explicitColumns(x.Features())
	if err != nil {
		return err
	}
	fixed := y.Dense(job)
	nudge := 1e-8 * cmp.Or(floats.Norm(fixed, math.Inf(1)), 1)
	left, leftErr := k.slopeSide(job, x, offZero(job, x.Dense(job), x.Features(), groups, nudge))
	right, rightErr := k.slopeSide(job, y, fixed)
	if err := errors.Join(leftErr, rightErr); err != nil {
		return err
	}
	still, err := plan.Prepare(job, right.rowsFor(-1))
	if err != nil {
		return err
	}
	clear(dst)
	scope := job.Scope()
	defer scope.Release()
	for input, columns := range groups {
		moving, err := plan.Prepare(scope, left.rowsFor(input))
		if err != nil {
			return err
		}
		bound, err := plan.Bind(scope, moving, still)
		if err != nil {
			return err
		}
		if err := visit(scope, input, columns, left, right, bound); err != nil {
			return err
		}
		scope.Release()
	}
	return nil
}

// RowGradients implements [ntkcore.Differentiable], at the cost of about three matrices for
// each Input node. At a cusp, the result is the mean of the slopes on either side.
func (k *Kernel) RowGradients(job *ntkcore.Job, x, y ntkcore.Data, coefficients, dst []float64) ([]float64, error) {
	stride, err := coefficientStride(coefficients, x, y)
	if err != nil {
		return nil, err
	}
	total := 0.0
	err = k.eachInput(job, x, y, dst, func(job *ntkcore.Job, input int, columns []int, left, right slopeSide, bound tape.Bound) error {
		matrix, err := bound.Matrix()
		if err != nil {
			return err
		}
		width, others := len(columns), right.directions(job, input, columns)
		sums, byLogVariance, pulls := job.Floats(x.Len()), job.Floats(x.Len()), job.Floats(x.Len()*width)
		err = matrix.Scan(job.Context, job.Options, func(t ntkcore.Tile) {
			for i := range t.Rows {
				row := t.I + i
				factors := coefficients[row*stride+t.J:][:t.Columns]
				sums[row] += floats.Dot(factors, t.Row(valueOutput, i))
				byLogVariance[row] += floats.Dot(factors, t.Row(byLogVarianceOutput, i))
				for j, slope := range t.Row(byCosineOutput, i) {
					floats.AddScaled(pulls[row*width:][:width], factors[j]*slope, others[(t.J+j)*width:][:width])
				}
			}
		})
		// Across a row's direction only the cosines change, and along it only the variance.
		units := left.directions(job, input, columns)
		for i, norm := range left.rows[input].Norms() {
			unit, pull := units[i*width:][:width], pulls[i*width:][:width]
			along := 2*byLogVariance[i] - floats.Dot(pull, unit)
			for at, column := range columns {
				dst[i*x.Features()+column] += (pull[at] + along*unit[at]) / norm
			}
		}
		total = floats.Sum(sums)
		return err
	})
	return []float64{total}, err
}

// DiagonalGradients implements [ntkcore.Differentiable].
func (k *Kernel) DiagonalGradients(job *ntkcore.Job, x ntkcore.Data, dst []float64) error {
	return k.eachInput(job, x, x, dst, func(job *ntkcore.Job, input int, columns []int, _, rows slopeSide, bound tape.Bound) error {
		matrix, err := bound.Output(byLogVarianceOutput).Matrix()
		if err != nil {
			return err
		}
		slopes, units := job.Floats(x.Len()), rows.directions(job, input, columns)
		if err := matrix.Diagonal(job.Context, job.Options, slopes); err != nil {
			return err
		}
		for i, norm := range rows.rows[input].Norms() {
			for at, column := range columns { // both arguments move
				dst[i*x.Features()+column] += 4 * slopes[i] * units[i*len(columns)+at] / cmp.Or(norm, 1)
			}
		}
		return nil
	})
}

// coefficientStride returns the distance between the coefficients of two rows of x: 0 if one row serves all.
func coefficientStride(coefficients []float64, x, y ntkcore.Data) (int, error) {
	if len(coefficients) == y.Len() {
		return 0, nil
	}
	return y.Len(), fault.CheckSize("the coefficients", coefficients, x.Len(), y.Len())
}
