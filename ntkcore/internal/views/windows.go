package views

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/tile"
)

// A series' kernel is the mean, over all pairs of their windows, of a dense network's NTK: that of a dilated convolution,
// a dense layer and a pool. That is the dot product of each series' mean features, if windows have features whose
// products are the NTK. Nyström's method gives those, from the NTK with some windows of the training set, the landmarks.
const (
	windowSteps     = 9
	mostDilations   = 6
	bankChannels    = 8 // further channels get banks of their own
	landmarks       = 128
	changeLandmarks = 64 // for the windows of differences
	quarters        = 4
	quarterFeatures = 32 // the leading ones
	// windowBias is appended to each whitened window, so that the kernel sees its size too.
	windowBias = 1.5
)

var windowKernel = ntkcore.ReLU{Depth: 2}

// windows says which windows of a signal a bank sees.
type windows struct {
	FirstChannel  int  `json:"first_channel"`
	Channels      int  `json:"channels"`
	Dilation      int  `json:"dilation"`
	OfDifferences bool `json:"of_differences"`
}

func (w windows) size() int { return w.Channels * windowSteps }

// cut writes the window around a step, less each channel's mean. Beyond its ends, a signal is level.
func (w windows) cut(dst []float64, s signal, step int) {
	for k, channel := range s[w.FirstChannel:][:w.Channels] {
		own, sum := dst[k*windowSteps:][:windowSteps], 0.0
		for tap := range own {
			own[tap] = channel[min(max(step+(tap-windowSteps/2)*w.Dilation, 0), len(channel)-1)]
			sum += own[tap]
		}
		for tap := range own {
			own[tap] -= sum / windowSteps
		}
	}
}

// bank turns one kind of windows into features.
type bank struct {
	windows
	whitening linalg.Matrix
	landmarks linalg.Matrix // embedded windows
	basis     linalg.Matrix // a row for each feature: its coefficients on the kernel with the landmarks
}

// embed writes a window whitened, with the bias, and at length 1.
func (b bank) embed(dst, window []float64) {
	squares := windowBias * windowBias
	for k := range window {
		value := 0.0
		for tap, weight := range b.whitening.Data[k*len(window):][:len(window)] {
			value += weight * window[tap]
		}
		dst[k] = value
		squares += value * value
	}
	dst[len(window)] = windowBias
	floats.Scale(1/math.Sqrt(squares), dst)
}

// dilations returns up to mostDilations, from 1 to a tenth of the length.
func dilations(length int) (all []int) {
	for _, dilation := range floats.LogSpan(make([]float64, mostDilations), 1, max(float64(length)/10, 1)) {
		all = append(all, int(math.Round(dilation)))
	}
	return slices.Compact(all)
}

func fitBanks(job *ntkcore.Job, sample []signal, length int, seed gaussian.Seed) ([]bank, error) {
	var banks []bank
	for first, end := range compute.Ranges(len(sample[0]), bankChannels) {
		for _, dilation := range dilations(length) {
			banks = append(banks, bank{windows: windows{first, end - first, dilation, false}}, bank{windows: windows{first, end - first, dilation, true}})
		}
	}
	changes := make([]signal, len(sample))
	for k, s := range sample {
		changes[k] = s.differences()
	}
	return banks, job.Parallel(len(banks), 1, func(k, _ int) error {
		if banks[k].OfDifferences {
			return banks[k].fit(onOneThread(job), changes, seed+gaussian.Seed(k))
		}
		return banks[k].fit(onOneThread(job), sample, seed+gaussian.Seed(k))
	})
}

// shape returns the numbers of features and of landmarks.
func (w windows) shape() (features, count int) {
	if w.OfDifferences {
		return quarterFeatures, changeLandmarks
	}
	return landmarks, landmarks
}

// fit whitens random windows half way, and takes the first of them as the landmarks.
func (b *bank) fit(job *ntkcore.Job, sample []signal, seed gaussian.Seed) error {
	const sampleWindows, rounding = 4000, 1e-9
	drawn, source := linalg.New(job, sampleWindows, b.size()), seed.Source()
	for k := range drawn.Rows {
		s := sample[k%len(sample)]
		b.cut(linalg.Row(drawn, k), s, source.IntN(len(s[0])))
	}
	moments, err := momentsOf(job, drawn)
	if err != nil {
		return err
	}
	b.whitening = linalg.New(job, b.size(), b.size())
	if mean := linalg.Mean(moments.values); mean > rounding*rounding {
		variance := 0.0
		for _, value := range moments.values {
			variance += value / math.Sqrt(value+0.05*mean) / float64(b.size())
		}
		floats.ScaleTo(b.whitening.Data, 1/math.Sqrt(variance), moments.power(job, 0.05, -0.25).Data)
	}
	_, count := b.shape()
	b.landmarks = linalg.New(job, count, b.size()+1)
	for k := range count {
		b.embed(linalg.Row(b.landmarks, k), linalg.Row(drawn, k))
	}
	return b.fitBasis(job)
}

// fitBasis finds the features whose products are the kernel between the landmarks, the strongest first.
func (b *bank) fitBasis(job *ntkcore.Job) error {
	const leastEigenvalue = 1e-6
	features, count := b.shape()
	rows, err := dataset.Dense(count, b.landmarks.Cols, b.landmarks.Data)
	if err != nil {
		return err
	}
	gram, err := gaussian.Prior{Amplitude: 1, Kernel: windowKernel}.Gram(job, rows)
	if err != nil {
		return err
	}
	eigen, err := spectrumOf(gram)
	b.basis = linalg.New(job, features, count)
	for k := 0; err == nil && k < features && eigen.values[k] > leastEigenvalue; k++ {
		floats.Scale(1/math.Sqrt(eigen.values[k]), mat.Col(linalg.Row(b.basis, k), k, eigen.vectors))
	}
	return err
}

func prepareWindows(job *ntkcore.Job, embedded linalg.Matrix) (ntkcore.Prepared, error) {
	rows, err := dataset.Dense(embedded.Rows, embedded.Cols, embedded.Data)
	if err != nil {
		return nil, err
	}
	return windowKernel.Prepare(job, rows)
}

type preparedBank struct {
	bank
	prepared ntkcore.Prepared // its landmarks
}

func prepareBanks(job *ntkcore.Job, banks []bank) (all []preparedBank, err error) {
	all = make([]preparedBank, len(banks))
	for k, b := range banks {
		all[k].bank = b
		if all[k].prepared, err = prepareWindows(job, b.landmarks); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// features writes a signal's mean features to whole, unless that is nil, and the leading ones of each quarter to byQuarter.
func (b preparedBank) features(job *ntkcore.Job, s signal, whole, byQuarter []float64) error {
	pooled, err := b.pool(job, s)
	if err != nil {
		return err
	}
	mean := make([]float64, b.landmarks.Rows)
	for quarter := range quarters {
		own := linalg.TakeColumns(job, pooled, quarter).Data
		floats.AddScaled(mean, 1.0/quarters, own)
		for k := range quarterFeatures {
			byQuarter[quarter*quarterFeatures+k] = floats.Dot(linalg.Row(b.basis, k), own)
		}
	}
	for k := range whole {
		whole[k] = floats.Dot(linalg.Row(b.basis, k), mean)
	}
	return nil
}

// pool returns each landmark's mean kernel with the windows in each quarter of a signal.
func (b preparedBank) pool(job *ntkcore.Job, s signal) (linalg.Matrix, error) {
	const chunk = 1024
	stride := max(b.Dilation/2, 1)
	count := tile.Count(len(s[0]), stride)
	pooled, product := linalg.New(job, b.landmarks.Rows, quarters), job.Floats(b.landmarks.Rows*quarters)
	window := make([]float64, b.size())
	for first, end := range compute.Ranges(count, chunk) {
		embedded, shares := linalg.New(job, end-first, b.size()+1), linalg.New(job, end-first, quarters)
		for k := first; k < end; k++ {
			b.cut(window, s, k*stride)
			b.embed(linalg.Row(embedded, k-first), window)
			for quarter := range quarters { // the overlap of the window's share of the signal with the quarter
				overlap := min((k+1)*quarters, (quarter+1)*count) - max(k*quarters, quarter*count)
				linalg.Row(shares, k-first)[quarter] = float64(max(overlap, 0)) / float64(count)
			}
		}
		prepared, err := prepareWindows(job, embedded)
		if err == nil {
			err = gaussian.Prior{Amplitude: 1}.Apply(job, b.prepared, prepared, linalg.Shaped(pooled.Rows, quarters, product), shares)
		}
		if err != nil {
			return linalg.Matrix{}, err
		}
		floats.Add(pooled.Data, product)
	}
	return pooled, nil
}

type bankRecord struct {
	windows
	Whitening *modelfile.Ref `json:"whitening"`
	Landmarks *modelfile.Ref `json:"landmarks"`
	Basis     *modelfile.Ref `json:"basis"`
}

func (b bank) describe(w *modelfile.Writer) bankRecord {
	return bankRecord{b.windows, w.Matrix(b.whitening), w.Matrix(b.landmarks), w.Matrix(b.basis)}
}

func (r bankRecord) open(in *modelfile.Reader, channels int) bank {
	b := bank{r.windows, in.Matrix(r.Whitening), in.Matrix(r.Landmarks), in.Matrix(r.Basis)}
	features, count := b.shape()
	in.Require(b.FirstChannel >= 0 && b.Channels > 0 && b.Channels <= channels-b.FirstChannel && b.Dilation > 0 && b.Dilation <= MostSeriesValues,
		"a bank's windows do not lie within %d channels", channels)
	in.Keep(cmp.Or(
		linalg.CheckShape("a whitening", b.whitening, b.size(), b.size()),
		linalg.CheckShape("the landmarks", b.landmarks, count, b.size()+1),
		linalg.CheckShape("a basis", b.basis, features, count),
	))
	return b
}
