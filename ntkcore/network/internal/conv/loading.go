package conv

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/simd"
	"fastntk/ntkcore/network/internal/duals"
)

// panelRoom is the words that a call spends on panels, unless its threads need more to stay busy.
const panelRoom = 1 << 22

// loading says how workers hold records. The coefficients of a series are too many to keep
// for all images, so they follow a record only while that is loaded.
type loading struct {
	*Kernel
	rules  []*duals.Rule // by site; nil for other maps than activations
	starts []int         // of each activation's numbers
	length int           // of a loaded record
}

func (k *Kernel) newLoading(job *ntkcore.Job, reach float64) (*loading, error) {
	all := make([]*duals.Dual, len(k.sites))
	for index, m := range k.sites {
		if activation, ok := m.(*Activation); ok {
			all[index] = activation.Dual
		}
	}
	rules, err := duals.Rules(job, all, reach)
	if err != nil {
		return nil, err
	}
	l := &loading{Kernel: k, rules: rules, length: k.layers() * k.size}
	for index, m := range k.sites {
		l.starts = append(l.starts, m.at().table)
		if l.isSeries(index) {
			l.starts[index] = l.length
			l.length += m.at().places * rules[index].Width()
		}
	}
	return l, nil
}

func (l *loading) isSeries(site int) bool { return l.rules[site] != nil && l.rules[site].Closed == nil }

// A panel is the loaded records of a vector of images, side by side in the lanes.
func (l *loading) newPanels(job *ntkcore.Job, count int) [][]float64 {
	panels := make([][]float64, count)
	for at := range panels {
		panels[at] = job.Floats(l.length * simd.Cell)
	}
	return panels
}

// affordablePanels returns how many fit in panelRoom, and at least one.
func (l *loading) affordablePanels() int { return max(panelRoom/(l.length*simd.Cell), 1) }

// newRoom returns that for loadOne.
func (l *loading) newRoom(job *ntkcore.Job) []float64 {
	if l.length == l.layers()*l.size {
		return nil
	}
	return job.Floats(l.length)
}

// expand shows put the numbers of each place at each series, and where they start in a loaded record.
func (w *worker) expand(record []float64, put func(first int, numbers []float64)) {
	for index, m := range w.sites {
		for place := 0; w.isSeries(index) && place < m.at().places; place++ {
			numbers := w.Place(w.rules[index], w.lanes.Get(record[m.at().table+2*place:], 0))
			put(w.starts[index]+place*len(numbers), numbers)
		}
	}
}

// load puts a vector of images in a panel. Further lanes repeat the last.
func (w *worker) load(panel []float64, images Images) {
	w.interleave(panel, images, images.size)
	for lane := range w.lanes.Lanes() {
		w.expand(images.record(min(lane, images.Len()-1)), func(first int, numbers []float64) { w.setNumbers(panel, lane, first, numbers) })
	}
}

// loadOne returns a loaded record of scalars.
func (w *worker) loadOne(record []float64) []float64 {
	if w.room == nil {
		return record
	}
	copy(w.room, record)
	w.expand(record, func(first int, numbers []float64) {
		for k, number := range numbers {
			w.room[first+k] = w.lanes.Scalar(number)
		}
	})
	return w.room
}
