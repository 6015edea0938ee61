package gp

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/solver"
	"fastntk/ntkcore/internal/tuning"
)

// firstGroups returns the targets of each process: one for all, unless each is to have its own.
func (f *fitter) firstGroups(targets int) [][]int {
	all := make([]int, targets)
	for target := range all {
		all[target] = target
	}
	if f.PerTarget {
		return slices.Collect(slices.Chunk(all, 1))
	}
	return [][]int{all}
}

// groupTargets returns the targets of a process in groups, each of which one noise serves about as well as each alone.
func (f *fitter) groupTargets(p *process.Process) ([][]int, error) {
	const sampleRows = 1000
	if f.hasClasses() || f.isNoiseFixed() {
		return [][]int{p.Targets}, nil
	}
	job := f.job.Scope()
	defer job.Release()
	varying := slices.Clone(p.Training.Varying(job))
	if len(varying) < 2 {
		return [][]int{p.Targets}, nil
	}
	posterior, err := p.Posterior(job)
	if err != nil {
		return nil, err
	}
	ratios, rows, err := solver.NoiseRatios(job, posterior)
	if err != nil {
		return nil, err
	}
	parts := bisect(varying, rows, linalg.Take(job, ratios, varying), roughness(p.Alpha, p.Data.Y, varying))
	if len(parts) == 1 {
		return [][]int{p.Targets}, nil
	}

	space := tuning.Space(f.Space)
	if chosen, isReLU := p.Prior.Kernel.(ntkcore.ReLU); isReLU && f.Space.Kernel == nil {
		space.FeatureScales = chosen.FeatureScales
	} else {
		space.Kernel = p.Prior.Kernel
	}
	groups, err := splitFurther(job, p.Data.Sample(job, sampleRows, gaussian.Seed(f.Seed)), space, parts)
	if err != nil {
		return nil, err
	}
	for _, target := range p.Targets {
		if !slices.Contains(varying, target) { // any process serves a constant
			groups[0] = append(groups[0], target)
		}
	}
	slices.Sort(groups[0])
	slices.SortFunc(groups, slices.Compare)
	return groups, nil
}

// splitFurther tunes each part on a sample, and bisects those that one noise still does not serve.
func splitFurther(job *ntkcore.Job, sample gaussian.Observations, space tuning.Space, parts [][]int) (groups [][]int, err error) {
	for len(parts) > 0 {
		targets := parts[0]
		parts = parts[1:]
		halves := [][]int{targets}
		if len(targets) > 1 {
			if halves, err = bisectOnSample(job, sample, space, targets); err != nil {
				return nil, err
			}
		}
		if len(halves) == 1 {
			groups = append(groups, targets)
		} else {
			parts = append(parts, halves...)
		}
	}
	return groups, nil
}

func bisectOnSample(job *ntkcore.Job, sample gaussian.Observations, space tuning.Space, targets []int) ([][]int, error) {
	job = job.Scope()
	defer job.Release()
	sample.Y = linalg.TakeColumns(job, sample.Y, targets...)
	sample.Copies, sample.Scatter = job.Floats(sample.Len()), job.Floats(sample.Len()) // those were of all targets together
	tuned, err := tuning.Tune(job, sample, space, tuning.Method{Rough: true})
	if err != nil {
		return nil, err
	}
	solved, err := solver.Solve(job, tuned.Prior, sample)
	if err != nil {
		return nil, err
	}
	return bisect(targets, sample.Len(), linalg.ColumnProducts(solved.Alpha, sample.Y), roughness(solved.Alpha, sample.Y, job.Sequence(len(targets)))), nil
}

// roughness returns αᵀα/αᵀy for some targets, which is higher for one that wants more noise beside its signal. Without alpha it returns nil.
func roughness(alpha, y linalg.Matrix, targets []int) (ratios []float64) {
	if alpha.Cols == 0 {
		return nil
	}
	squares, products := linalg.ColumnProducts(alpha, alpha), linalg.ColumnProducts(alpha, y)
	for _, target := range targets {
		ratios = append(ratios, squares[target]/products[target])
	}
	return ratios
}

// bisect returns the targets in two parts if they clearly differ in some measure of their errors on this many rows, and else in one.
func bisect(targets []int, rows int, measures ...[]float64) [][]int {
	// A factor of 1.5 in the variances, and three standard errors of the logarithm.
	clearly := 1.5 * math.Exp(3*2/math.Sqrt(float64(rows)))
	for _, measure := range measures {
		if len(measure) == 0 || !(floats.Min(measure) > 0 && floats.Max(measure) > clearly*floats.Min(measure)) {
			continue
		}
		middle, parts := math.Sqrt(floats.Max(measure))*math.Sqrt(floats.Min(measure)), make([][]int, 2)
		for k, target := range targets {
			side := max(cmp.Compare(measure[k], middle), 0)
			parts[side] = append(parts[side], target)
		}
		return parts
	}
	return [][]int{targets}
}
