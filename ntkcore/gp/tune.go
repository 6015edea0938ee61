package gp

import "fastntk/ntkcore"

// Method says which evidence [Tune] maximises. Its zero value is the exact one,
// which takes the memory of two square matrices.
type Method struct {
	// Vecchia asks for that approximation, whose memory does not grow with the rows.
	Vecchia bool
	// Bytes, unless 0, is a budget that limits the number of Vecchia's terms.
	Bytes float64
	// Rough stops at the accuracy, and on the sample, with which families are compared.
	Rough bool
	// Sampler draws the samples. If it is nil, Seed(0) does.
	Sampler Sampler
}

// Tune returns the prior of the highest evidence in a space.
//
// The observations should hold no constant target, which would only pull every
// variance towards zero. With no target at all, the prior is as small as can be.
func Tune(job *ntkcore.Job, data Observations, space Space, method Method) (Tuned, error) {
	if err := data.check(); err != nil {
		return Tuned{}, err
	}
	grid, err := space.grid(data.X)
	if err != nil {
		return Tuned{}, err
	}
	job = job.Scope()
	defer job.Release()
	chosen := Tuned{Family: grid.family(grid.starts()[0])}
	if grid.hasChoice() {
		rough := method
		rough.Rough = true
		trial, err := rough.trial(job, "Choosing the kernel", data, chosen.Family.Kernel, space.Noise)
		if err != nil {
			return Tuned{}, err
		}
		if chosen, err = (search{job, grid, trial, map[cell]Tuned{}}).best(); err != nil {
			return Tuned{}, err
		}
		job.Release()
	}
	trial, err := method.trial(job, "Tuning", data, chosen.Family.Kernel, space.Noise)
	if err != nil {
		return Tuned{}, err
	}
	tuned, err := trial.tune(job, chosen.Family, chosen.Amplitudes)
	if err != nil {
		return Tuned{}, err
	}
	if !tuned.converged && !method.Rough {
		job.Warnf(ntkcore.Unconverged, "The optimiser stopped short of the best evidence, so the fit may be poorly tuned. "+
			"Standardising the features, or allowing some noise, usually helps.")
	}
	if method.Vecchia {
		tuned.LogEvidence *= float64(data.Len()) / float64(trial.terms.len())
	}
	return tuned, nil
}

// trial draws the rows to tune on. The kernel metric says which rows are near.
func (m Method) trial(job *ntkcore.Job, stage string, data Observations, metric ntkcore.Function, noise *float64) (t trial, err error) {
	progress := ntkcore.Progress{Stage: stage, Unit: "steps"}
	job.Report(progress)
	t = trial{data: data, noise: noise, rough: m.Rough}
	t.onStep = func() {
		progress.Done++
		job.Report(progress)
	}
	switch {
	case m.Vecchia:
		t.terms = new(sets)
		t.data, *t.terms, err = drawTerms(job, data, metric, m.terms(data), m.Sampler)
	case m.Rough:
		// Beyond 3,000 rows, a step on this sample costs at most a 27th of a full one.
		t.data, err = data.sample(job, min(max(data.Len()/3, 1000), 2500), m.Sampler)
	}
	return t, err
}

// terms returns how many of Vecchia's terms to sum.
func (m Method) terms(data Observations) int {
	count := 8000.0
	if m.Rough {
		count = 2000
	}
	if m.Bytes > 0 {
		affordable := m.Bytes / 2 / float64(termBytes(data.Y.Cols))
		count = min(count, max(affordable, 500))
	}
	return min(int(count), data.Len())
}
