package structured

import (
	"cmp"
	"slices"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/views"
)

// draw is the distinct items that have weight, in a random order. That depends on their content and on
// the seed alone, so neither copies nor the given order change a sample.
type draw struct {
	training process.TrainingSet // whose rows are the items' keys
	firsts   []int               // the position of each one's first copy
	order    []int               // their places
}

// newDraw leaves the outliers out. If the items are more than a pilot takes, each class is among that many first ones.
func (f *fitter) newDraw(job *ntkcore.Job, outliers []int, pilot int) (d draw, err error) {
	if d.training, err = process.MergeRows(job, f.keys, f.Weights, outliers); err != nil {
		return draw{}, err
	}
	d.training.Y = linalg.Column(f.targets)
	if f.hasClasses() {
		labels := job.Ints(len(f.targets))
		for i, target := range f.targets {
			labels[i] = int(target)
		}
		d.training.Y = calibration.Indicators(job, labels, len(f.Classes))
	}
	n := d.training.Rows.Len()
	d.firsts, d.order = job.Ints(n), job.Sequence(n)
	for i, place := range slices.Backward(d.training.Places) {
		if place != process.Unused {
			d.firsts[place] = i
		}
	}
	ranks := views.Ranks(job, d.training.Rows, f.Seed)
	slices.SortFunc(d.order, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	if f.hasClasses() && n > pilot {
		f.bringRareClassesForward(job, d, pilot)
	}
	return d, nil
}

// observationsAt returns the positions of all copies of the items at some places.
func (d draw) observationsAt(job *ntkcore.Job, places []int) []int {
	places = linalg.SortedDistinct(job, places)
	return linalg.Where(job, len(d.training.Places), func(i int) bool {
		_, isThere := slices.BinarySearch(places, d.training.Places[i])
		return isThere
	})
}

// classOf returns that of the first copy of the item at a place.
func (f *fitter) classOf(d draw, place int) int { return int(f.targets[d.firsts[place]]) }

// bringRareClassesForward fills a quarter of a pilot with one item of each class after the other.
func (f *fitter) bringRareClassesForward(job *ntkcore.Job, d draw, pilot int) {
	rounds := max(pilot/4/len(f.Classes), 2)
	counts, roundOf := make([]int, len(f.Classes)), job.Ints(len(d.order))
	for _, place := range d.order {
		class := f.classOf(d, place)
		roundOf[place] = min(counts[class], rounds)
		counts[class]++
	}
	slices.SortStableFunc(d.order, func(a, b int) int { return roundOf[a] - roundOf[b] })
}

// oversampling returns how many times as frequent each class is among the first items as among all.
func (f *fitter) oversampling(d draw, first int) []float64 {
	inFirst, inAll := make([]float64, len(f.Classes)), make([]float64, len(f.Classes))
	first = min(first, len(d.order))
	for k, place := range d.order {
		inAll[f.classOf(d, place)] += 1 / float64(len(d.order))
		if k < first {
			inFirst[f.classOf(d, place)] += 1 / float64(first)
		}
	}
	for class, share := range inFirst {
		if inFirst[class] = 1; share > 0 { // only a later copy may have the class
			inFirst[class] = share / inAll[class]
		}
	}
	return inFirst
}
