package warped

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/internal/solver"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newJob(t testing.TB) *ntkcore.Job { return &ntkcore.Job{Context: t.Context()} }

// sample returns rows of this many numeric columns, the first three of which are normal, skewed
// and tied, and of two categories; and the indicators of classes that depend on them.
func sample(n, numbers, targets int) gaussian.Observations {
	source := rand.New(rand.NewPCG(0, 0))
	var x, y []float64
	data := gaussian.Observations{Copies: make([]float64, n), Scatter: make([]float64, n)}
	for range n {
		row := []float64{source.NormFloat64(), math.Exp(2 * source.NormFloat64()), float64(source.IntN(3))}
		for len(row) < numbers {
			row = append(row, source.Float64())
		}
		x = append(append(x, row...), float64(source.IntN(3)), float64(source.IntN(n/2)))
		class := int(math.Abs(row[0]+row[2]+0.3*source.NormFloat64())) % max(targets, 2)
		for target := range targets {
			y = append(y, -0.6)
			if target == class {
				y[len(y)-1] = 1.4
			}
		}
		data.Weights = append(data.Weights, 0.5+source.Float64())
	}
	data.X = must(dataset.Dense(n, numbers+2, x))
	data.Y = must(linalg.MatrixOf(n, targets, y))
	return data
}

func classesFor(targets int) Classes { return Classes{slices.Repeat([]float64{0.3}, targets), 0.5} }

func TestTheLossHasTheGradientOfItsDifferences(t *testing.T) {
	for _, set := range []TrainingSet{
		{Data: sample(75, 3, 1), BlockRows: 100},
		{Data: sample(45, 3, 1), BlockRows: 30, LogLoss: true, Classes: classesFor(1)},
		{Data: sample(40, 3, 3), BlockRows: 100, LogLoss: true, Classes: classesFor(3)},
		{Data: sample(20, 3, 3), BlockRows: 100, Classes: classesFor(3)},
	} {
		set.Data.Copies[3] = 2
		set.Data.Scatter[3] = 0.7
		l := newLearner(must(NewLayout(newJob(t), set.Data.X, 3)), set)
		source, point := rand.New(rand.NewPCG(1, 0)), make([]float64, len(l.gradient))
		for k := range point {
			point[k] = 0.3 * source.NormFloat64()
		}
		var want []float64
		for _, be := range simd.Available {
			w := newWorkspace(newJob(t), be, &l.newState().Kernel, set.Data.Len(), set.Data.Y.Cols, true)
			value := func(point []float64) float64 { value, _ := l.evaluate(w, point); return value }
			if want == nil {
				want = fd.Gradient(nil, value, point, &fd.Settings{Formula: fd.Central})
			}
			value(point)
			if !floats.EqualApprox(l.gradient, want, 1e-5) {
				t.Errorf("%s:\ngot  %.5g\nwant %.5g", be.Name, l.gradient, want)
			}
		}
	}
}

// randomState returns a learner, and its state at a point far from the start.
func randomState(t *testing.T, set TrainingSet) (*learner, *state) {
	l := newLearner(must(NewLayout(newJob(t), set.Data.X, 3)), set)
	source := rand.New(rand.NewPCG(1, 0))
	for k := range l.search.Best {
		l.search.Best[k] = 0.3 * source.NormFloat64()
	}
	return l, l.at(l.search.Best)
}

// entry is the kernel as the package's comment defines it.
func entry(k *Kernel, x, z []float64) float64 {
	coordinates := func(row []float64) *mat.VecDense {
		numeric := mat.NewVecDense(len(k.Warps), nil)
		for column, w := range k.Warps {
			numeric.SetVec(column, w.Scale*(w.At(row[column])-w.Centre))
		}
		var mixed mat.VecDense
		mixed.MulVec(mat.NewDense(len(k.Warps), len(k.Warps), k.Mixing), numeric)
		all := append(mixed.RawVector().Data, k.InputBias)
		for at, category := range k.Categories {
			for level, length := range category.Lengths {
				if all = append(all, 0); row[len(k.Warps)+at] == float64(level) {
					all[len(all)-1] = category.Scale * length
				}
			}
		}
		return mat.NewVecDense(len(all), all)
	}
	var distance, sum float64
	add := func(column Influence, span, largest float64) {
		distance += column.Rate * min(span, largest)
		sum += column.Weight * max(largest-span, 0)
	}
	for column, w := range k.Warps {
		add(w.Influence, math.Abs(w.At(x[column])-w.At(z[column])), w.top())
	}
	for at, category := range k.Categories {
		add(category.Influence, math.Abs(x[len(k.Warps)+at]-z[len(k.Warps)+at]), 1)
	}
	u, v := coordinates(x), coordinates(z)
	norms := u.Norm(2) * v.Norm(2)
	cosine := min(mat.Dot(u, v)/norms, 1)
	a, b := engine.Recursion(1, math.Acos(cosine))
	return sum + (k.Plain*norms*a+k.Biased*b)/2 + k.Smooth*math.Pow(1+k.Curvature*(1-cosine)/4, -4) + k.Product*math.Pow(1+distance/8, -8)
}

func TestTheKernelIsItsFormulaAndACovariance(t *testing.T) {
	const n = 150
	data := sample(n, 3, 1)
	_, s := randomState(t, TrainingSet{Data: data, BlockRows: n})
	x := mat.NewDense(n, 5, slices.Clone(data.X.Dense(newJob(t))))
	x.SetRow(0, []float64{-50, 1e12, 0.5, -1, 1000}) // beyond the knots, and new levels
	rows := must(dataset.Of(x))
	for _, backend := range simd.Names() {
		options, gram, diagonal := ntkcore.Options{Backend: backend}, make([]float64, n*n), make([]float64, n)
		entries := must(ntkcore.Within(&ntkcore.Job{Context: t.Context(), Options: options}, &s.Kernel, rows))
		must(0, errors.Join(entries.Fill(t.Context(), options, gram, nil), entries.Diagonal(t.Context(), options, diagonal)))
		for at, got := range gram {
			want := entry(&s.Kernel, x.RawRowView(at/n), x.RawRowView(at%n))
			if !(math.Abs(got-want) < 1e-6) || at/n == at%n && math.Abs(diagonal[at/n]-got) > 1e-10 {
				t.Fatalf("%s: entry (%d, %d) is %g, want %g", backend, at/n, at%n, got, want)
			}
		}
		if !new(mat.Cholesky).Factorize(mat.NewSymDense(n, gram)) {
			t.Errorf("%s: the matrix is not positive definite", backend)
		}
	}
}

func TestTheLossesAreThoseOfADenseSolve(t *testing.T) {
	const n = 70
	data, job := sample(n, 3, 1), newJob(t)
	value := func(set TrainingSet) (float64, *state, gaussian.Prior) {
		l, s := randomState(t, set)
		w := newWorkspace(job, simd.Available[0], &s.Kernel, n, 1, true)
		var value float64
		value, l.scale = w.evaluate(l.loss, data, s, l.newState())
		return value, s, l.result()
	}
	solve := func(prior gaussian.Prior) solver.Solution {
		return must(solver.Solve(job, prior, data))
	}
	got, _, prior := value(TrainingSet{Data: data, BlockRows: n})
	if want := -solve(prior).LogEvidence - n*math.Log(2*math.Pi)/2; math.Abs(got-want) > 1e-8 {
		t.Errorf("the negative log evidence is %g, want %g", got, want)
	}

	got, s, prior := value(TrainingSet{Data: data, BlockRows: n, Classes: classesFor(1), LogLoss: true})
	solved, places := solve(prior), make([]int, n)
	for i := range places {
		places[i] = i
	}
	exact := must(solved.Posterior(job, prior, data))
	without := solver.Prediction{Means: must(linalg.MatrixOf(n, 1, make([]float64, n))), Variances: make([]float64, n)}
	must(0, solver.LeaveOneOut(job, exact, gaussian.Originals{Places: places, Y: data.Y, Weights: data.Weights}, without))
	want := 0.0
	for i, mean := range without.Means.Data {
		logOdds := s.slope*(2*(0.3+0.5*mean)-1) + math.Log(s.offsets[1]/s.offsets[0])
		want += min(data.Weights[i], 1) * math.Log1p(math.Exp(math.Copysign(1, -data.Y.Data[i])*logOdds))
	}
	if math.Abs(got-want) > 1e-8 {
		t.Errorf("the log loss is %g, want %g", got, want)
	}
}

func TestLearningFindsTheColumnsThatMatterOnAnyThreads(t *testing.T) {
	data := sample(200, 4, 1)
	sets := slices.Repeat([]TrainingSet{{Data: data, BlockRows: 100, Steps: 20}}, 3)
	layout := must(NewLayout(newJob(t), data.X, 4))
	var noises []float64
	for _, threads := range []int{1, 2} {
		for _, prior := range must(Learn(&ntkcore.Job{Context: t.Context(), Options: ntkcore.Options{Threads: threads}}, layout, sets)) {
			noises = append(noises, prior.Noise)
			if warps := prior.Kernel.(*Kernel).Warps; warps[0].Scale*warps[0].top() < 3*warps[3].Scale*warps[3].top() {
				t.Errorf("the idle column has the scale %g, and the first %g", warps[3].Scale, warps[0].Scale)
			}
		}
	}
	if floats.Min(noises) != floats.Max(noises) {
		t.Errorf("equal sets give the noises %v", noises)
	}
}

func TestBadTrainingSetsAreRefused(t *testing.T) {
	data := sample(20, 3, 1)
	layout, zeros := must(NewLayout(newJob(t), data.X, 3)), data
	zeros.Y.Data = make([]float64, 20)
	for name, set := range map[string]TrainingSet{
		"empty":                    {},
		"other columns":            {Data: sample(20, 4, 1), BlockRows: 9},
		"log loss without classes": {Data: data, BlockRows: 9, LogLoss: true},
		"targets of 0":             {Data: zeros, BlockRows: 9, Steps: 1},
	} {
		if _, err := Learn(newJob(t), layout, []TrainingSet{set}); !errors.Is(err, ntkcore.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkStep(b *testing.B) {
	set := TrainingSet{Data: sample(667, 16, 1), BlockRows: 700}
	l := newLearner(must(NewLayout(newJob(b), set.Data.X, 16)), set)
	w := newWorkspace(newJob(b), simd.Available[0], &l.newState().Kernel, 667, 1, false)
	for b.Loop() {
		l.evaluate(w, l.search.Trial)
	}
}

func TestSwappedSumsAreThoseOfWholeEntries(t *testing.T) {
	const rows = 5
	job, data := newJob(t), sample(300, 3, 2)
	prior := must(Learn(job, must(NewLayout(job, data.X, 3)), []TrainingSet{{Data: data, BlockRows: 100, Steps: 5}}))[0]
	x := linalg.Shaped(data.Len(), 5, data.X.Dense(job))
	swaps := Swaps{linalg.Rows(x, 0, rows), linalg.Rows(x, rows, 2*rows), [][]int{nil, {1}, {0, 3}, {4}}}
	got := linalg.New(job, rows*len(swaps.Sets), 2)
	must(0, prior.Kernel.(*Kernel).AddSwapped(job, got, prior.Amplitude, swaps, data.X, data.Y))

	swapped, want := linalg.New(job, got.Rows, 5), linalg.New(job, got.Rows, 2)
	for i := range got.Rows {
		copy(linalg.Row(swapped, i), linalg.Row(swaps.Rows, i%rows))
		for _, column := range swaps.Sets[i/rows] {
			linalg.Row(swapped, i)[column] = linalg.Row(swaps.Donors, i%rows)[column]
		}
	}
	mean := must(solver.NewMean(job, prior, data.X, data.Y))
	must(0, mean.Predict(job, must(dataset.Dense(got.Rows, 5, swapped.Data)), solver.Prediction{Means: want}))
	if !floats.EqualApprox(got.Data, want.Data, 1e-7) {
		t.Errorf("got %v, want %v", got.Data, want.Data)
	}
}

func TestSparseCosinesAreTheDenseOnes(t *testing.T) {
	const n, columns, levels = 40, 5, 15
	data, job := sample(n, 3, 1), newJob(t)
	cells := data.X.Dense(job)
	for i := range n {
		cells[(i+1)*columns-1] = float64(i % levels)
	}
	data.X = must(dataset.Dense(n, columns, cells))
	_, s := randomState(t, TrainingSet{Data: data, BlockRows: n})
	p := must(s.Prepare(job, data.X)).(*points)
	sparse := pairs{simd.Available[0], p, p, p.listNonzeros(job)}
	if sparse.sparse == nil {
		t.Fatal("the sample has too few levels for the sparse way")
	}
	got, want := new(strip), new(strip)
	sparse.measure(got, 8, 0, 8, n)
	pairs{be: sparse.be, x: p, y: p}.measure(want, 8, 0, 8, n)
	if !floats.EqualApprox(got.all(&got.chords), want.all(&want.chords), 1e-15) {
		t.Error("the cosines differ")
	}
}
