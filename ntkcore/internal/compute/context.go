package compute

import (
	"context"
	"slices"
)

type jobKey struct{}

// WithJob returns a context through which a public function works in the job's memory, and reports to its hooks.
func WithJob(job *Job) context.Context { return context.WithValue(job.Context, jobKey{}, job) }

// JobFor returns the job that WithJob put in the context. Failing that, it returns a
// new one with these settings, which appends its warnings to a list.
func JobFor(ctx context.Context, o Options, onProgress func(Progress), warnings *[]Warning) *Job {
	if job, found := ctx.Value(jobKey{}).(*Job); found {
		return job
	}
	onWarning := func(w Warning) {
		if !slices.Contains(*warnings, w) {
			*warnings = append(*warnings, w)
		}
	}
	return &Job{Context: ctx, Options: o, OnProgress: onProgress, OnWarning: onWarning}
}
