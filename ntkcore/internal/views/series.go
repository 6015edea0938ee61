package views

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/robust"
)

// The limits of a series.
const (
	MostSeriesValues   = 1 << 24
	MostSeriesChannels = 1024
)

// Series are series of any lengths, one after the other. NaN is a gap.
type Series struct {
	Values linalg.Matrix // a row for each step, and a column for each channel
	Starts []int         // series i has the steps from Starts[i] up to Starts[i+1]
}

// Len implements [Items].
func (x Series) Len() int { return max(len(x.Starts)-1, 0) }

// Check implements [Items].
func (x Series) Check() error {
	if x.Values.Cols < 1 || x.Values.Cols > MostSeriesChannels {
		return fault.Invalid("a series needs 1 to %d channels, not %d; check which axis holds the steps", MostSeriesChannels, x.Values.Cols)
	}
	if err := checkStarts("steps", x.Starts, x.Values.Rows); err != nil {
		return err
	}
	for i := range x.Len() {
		switch values := x.at(i); {
		case len(values) == 0:
			return fault.Invalid("series %d has no values; drop it", i)
		case len(values) > MostSeriesValues:
			return fault.Invalid("series %d has over %s values; thin it out, or cut it into pieces", i, fault.Count(MostSeriesValues))
		case slices.ContainsFunc(values, func(value float64) bool { return math.Abs(value) > 1e300 }):
			return fault.Invalid("series %d contains infinity; replace that with NaN, which is a gap", i)
		}
	}
	return nil
}

func checkStarts(noun string, starts []int, total int) error {
	if len(starts) == 0 || starts[0] != 0 || starts[len(starts)-1] != total || !slices.IsSorted(starts) {
		return fault.Invalid("the items do not share out the %d %s", total, noun)
	}
	return nil
}

// at returns the values of series i, step by step. Empty steps at its end are padding, and do not count.
func (x Series) at(i int) []float64 {
	end := x.Starts[i+1]
	for end > x.Starts[i] && floats.Count(math.IsNaN, linalg.Row(x.Values, end-1)) == x.Values.Cols {
		end--
	}
	return x.Values.Data[x.Starts[i]*x.Values.Cols : end*x.Values.Cols]
}

// Take implements [Items].
func (x Series) Take(job *ntkcore.Job, positions []int) Items {
	steps := spans(job, x.Starts, positions)
	return Series{linalg.TakeRows(job, x.Values, steps), startsOf(job, x.Starts, positions)}
}

func (x Series) hash(i int) uint64 { return mixAll(0, x.at(i)) }

// signal is a standardised series without gaps: the steps of each channel.
type signal [][]float64

// differences returns the change from each step to the next. A single step has none.
func (s signal) differences() (changes signal) {
	for _, channel := range s {
		own := make([]float64, max(len(channel)-1, 1))
		floats.SubTo(own[:len(channel)-1], channel[1:], channel[:len(channel)-1])
		changes = append(changes, own)
	}
	return changes
}

// fillGaps draws a line across each gap, and a level one to either end. An empty channel becomes 0.
func fillGaps(values []float64) {
	last := -1 // the latest step that has a value
	for step := 0; step <= len(values); step++ {
		if step < len(values) && math.IsNaN(values[step]) {
			continue
		}
		for gap := last + 1; gap < step; gap++ {
			switch {
			case last < 0 && step == len(values):
				values[gap] = 0
			case last < 0:
				values[gap] = values[step]
			case step == len(values):
				values[gap] = values[last]
			default:
				values[gap] = values[last] + (values[step]-values[last])*float64(gap-last)/float64(step-last)
			}
		}
		last = step
	}
}

// seriesEncoder gives each series the features of its windows, and some summaries.
type seriesEncoder struct {
	scale    gaussian.Scale // of the channels
	length   int            // of a typical series
	contrast float64        // of the fitted series, on that scale
	banks    []bank
	scaling  scaling
}

// seriesViews lists the blocks of each view.
type seriesViews struct {
	whole, quarters, changes []block // one for each bank
	quantiles                []block // of the values, their differences, and the differences of those
	spectrum, values         []block
	features                 int
}

func (e *seriesEncoder) views() (v seriesViews) {
	var l layout
	channels := len(e.scale.Means)
	perBank := func(ofDifferences bool, features int, perFeature bool) (blocks []block) {
		for _, b := range e.banks {
			if b.OfDifferences == ofDifferences {
				blocks = append(blocks, block{l.next(features), perFeature})
			}
		}
		return blocks
	}
	for range 3 {
		v.quantiles = append(v.quantiles, block{l.next(channels*quantileCount + 1), true})
	}
	v.spectrum = []block{{View: l.next(channels * (min(e.length/2, mostSamples) + 1))}}
	v.values = []block{{View: l.next(channels * min(e.length, mostSamples))}}
	v.whole = perBank(false, landmarks, true)
	v.quarters = perBank(false, quarters*quarterFeatures, false)
	v.changes = perBank(true, quarters*quarterFeatures, false)
	v.features = l.features
	return v
}

func (e *seriesEncoder) Features() int { return e.views().features }

// kernel returns the blend.
func (v seriesViews) kernel() *blend.Kernel {
	joined := func(blocks []block) blend.View {
		return blend.View{First: blocks[0].First, Features: len(blocks) * blocks[0].Features}
	}
	return &blend.Kernel{IsOpen: true, Constant: 1, Sources: []blend.Source{
		linearSource("windows", joined(v.whole), 1),
		linearSource("windows, by quarter", joined(v.quarters), 0.5),
		linearSource("windows of differences, by quarter", joined(v.changes), 0.3),
		denseSource("quantiles", joined(v.quantiles), math.Sqrt(3), 0.5),
		denseSource("spectrum", joined(v.spectrum), 1, 0.15),
		denseSource("values", joined(v.values), 1, 0.15),
	}}
}

// Fit implements [Items].
func (x Series) Fit(job, scope *ntkcore.Job, setting Setting) (Fitted, error) {
	const sampleSeries, sampleValues = 500, 1 << 22
	channels := x.Values.Cols
	e := &seriesEncoder{scale: channelScale(job, channels, x.Len(), x.at)}
	lengths := scope.Floats(x.Len())
	for i := range lengths {
		lengths[i] = float64(len(x.at(i)) / channels)
	}
	e.length, e.contrast = int(robust.SortedMedian(lengths)), e.contrastOf(x)

	var sample []signal
	for k, values := 0, 0; k < min(x.Len(), sampleSeries) && values < sampleValues; k++ {
		sample = append(sample, e.signal(x, k))
		values += len(x.at(k))
	}
	var err error
	if e.banks, err = fitBanks(job, sample, e.length, setting.Seed); err != nil {
		return Fitted{}, err
	}
	rows, err := e.unscaled(scope, x)
	if err != nil {
		return Fitted{}, err
	}
	v := e.views()
	e.scaling = fitScaling(job, rows, slices.Concat(v.whole, v.quarters, v.changes, v.quantiles, v.spectrum, v.values))
	return Fitted{e, e.scaling.apply(rows), v.kernel()}, nil
}

func (e *seriesEncoder) signal(x Series, i int) signal {
	values, channels := slices.Clone(x.at(i)), x.Values.Cols
	steps := linalg.Shaped(len(values)/channels, channels, values)
	standardize(e.scale, steps)
	s := make(signal, channels)
	for channel := range s {
		s[channel] = mat.Col(nil, channel, mat.NewDense(steps.Rows, channels, values))
		fillGaps(s[channel])
	}
	return s
}

func (e *seriesEncoder) unscaled(job *ntkcore.Job, x Series) (linalg.Matrix, error) {
	v := e.views()
	rows := linalg.New(job, x.Len(), v.features)
	scope := job.Scope()
	defer scope.Release()
	banks, err := prepareBanks(scope, e.banks)
	if err != nil {
		return linalg.Matrix{}, err
	}
	progress := ntkcore.Progress{Stage: "Windows", Unit: "series", Total: rows.Rows}
	return rows, job.InBlocks(rows.Rows, 256, func(job *ntkcore.Job, from, to int) error {
		progress.Done = to
		defer job.Report(progress)
		return job.Parallel(to-from, 1, func(k, _ int) error {
			return v.fill(onOneThread(job), linalg.Row(rows, from+k), e.signal(x, from+k), banks)
		})
	})
}

// onOneThread returns a job for one of the tasks of another. Its arrays must be small.
func onOneThread(job *ntkcore.Job) *ntkcore.Job {
	return &ntkcore.Job{Context: job.Context, Options: ntkcore.Options{Threads: 1, Backend: job.Options.Backend}}
}

func (v seriesViews) fill(job *ntkcore.Job, row []float64, s signal, banks []preparedBank) error {
	changes := s.differences()
	var plain, ofDifferences int
	for _, b := range banks {
		var err error
		if b.OfDifferences {
			err = b.features(job, changes, nil, in(row, v.changes[ofDifferences].View))
			ofDifferences++
		} else {
			err = b.features(job, s, in(row, v.whole[plain].View), in(row, v.quarters[plain].View))
			plain++
		}
		if err != nil {
			return err
		}
	}
	for order, own := range []signal{s, changes, changes.differences()} {
		dst := in(row, v.quantiles[order].View)
		dst[0] = math.Log(float64(len(s[0])))
		own.eachChannel(dst[1:], writeQuantiles)
	}
	s.eachChannel(in(row, v.spectrum[0].View), writeSpectrum)
	s.eachChannel(in(row, v.values[0].View), writeResampled)
	return nil
}

// eachChannel lets write fill an equal piece of dst for each channel.
func (s signal) eachChannel(dst []float64, write func(dst, channel []float64)) {
	size := len(dst) / len(s)
	for k, channel := range s {
		write(dst[k*size:][:size], channel)
	}
}

func (e *seriesEncoder) Encode(job *ntkcore.Job, items Items) (ntkcore.Data, error) {
	rows, err := e.unscaled(job, items.(Series))
	if err != nil {
		return ntkcore.Data{}, err
	}
	return e.scaling.apply(rows), nil
}

func (e *seriesEncoder) Inspect(job *ntkcore.Job, items Items) error {
	const factor = 200
	x, areSeries := items.(Series)
	if !areSeries || x.Values.Cols != len(e.scale.Means) {
		return fault.Invalid("the model was fitted to series of %d channels; pass such series", len(e.scale.Means))
	}
	warnOfOtherUnit(job, "series", e.contrastOf(x), e.contrast, factor)
	return nil
}

// contrastOf returns the mean change in a step, in a sample of the series.
func (e *seriesEncoder) contrastOf(x Series) (contrast float64) {
	const sampleSeries = 20
	count := min(x.Len(), sampleSeries)
	for k := range count {
		changes := e.signal(x, robust.SpreadOut(k, count, x.Len())).differences()
		for _, channel := range changes {
			contrast += floats.Norm(channel, 1) / float64(count*len(changes)*len(channel))
		}
	}
	return contrast
}

type seriesRecord struct {
	Scale    gaussian.Scale `json:"scale"`
	Length   int            `json:"length"`
	Contrast float64        `json:"contrast"`
	Banks    []bankRecord   `json:"banks"`
	Scaling  scalingRecord  `json:"scaling"`
}

func (e *seriesEncoder) Describe(w *modelfile.Writer) Record {
	r := &seriesRecord{Scale: e.scale, Length: e.length, Contrast: e.contrast, Scaling: e.scaling.describe(w)}
	for _, b := range e.banks {
		r.Banks = append(r.Banks, b.describe(w))
	}
	return Record{Series: r}
}

func (r *seriesRecord) open(in *modelfile.Reader) Encoder {
	e := &seriesEncoder{scale: r.Scale, length: r.Length, contrast: r.Contrast}
	in.Keep(e.scale.Check(len(e.scale.Means)))
	in.Require(e.length > 0, "the typical length must be positive")
	for _, b := range r.Banks {
		e.banks = append(e.banks, b.open(in, len(e.scale.Means)))
	}
	e.scaling = r.Scaling.open(in, e.Features())
	return e
}
