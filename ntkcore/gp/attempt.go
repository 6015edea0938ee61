package gp

// attempt is a fit that may yet be discarded, with its memory and its warnings.
type attempt struct {
	*fitter
	parent          *fitter
	releaseWarnings func()
}

func (f *fitter) newAttempt() *attempt {
	own := *f
	own.job = f.job.Scope()
	return &attempt{&own, f, own.job.HoldWarnings()}
}

// accept passes the attempt's memory and warnings to the fit.
func (a *attempt) accept() {
	a.parent.job.Adopt(a.job)
	a.releaseWarnings()
}

// discard frees the attempt's memory, unless that holds a costly matrix which the next one can use.
func (a *attempt) discard() {
	if a.shared == a.parent.shared {
		a.job.Release()
		return
	}
	a.parent.job.Adopt(a.job)
	a.parent.shared = a.shared
}
