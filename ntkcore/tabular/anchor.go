package tabular

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore/internal/columns"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/linalg"
)

// mostAnchorError is the share of the target's variance that an anchor's mean squared difference from it stays below.
const mostAnchorError = 0.3

// stepsFrom returns the used rows' targets less an anchor, and their influences, which are 0 where it is missing.
func (f *fitter) stepsFrom(anchor *ensemble.Anchor, y []float64) (steps, influences []float64) {
	steps, influences = make([]float64, len(y)), make([]float64, len(y))
	scratch := f.model.Rows.Scratch()
	isPresent := f.model.Encoding.Presence(anchor.Feature)
	for i, place := range f.given.Places {
		if row, _ := f.model.Rows.Row(place, scratch); isPresent(row) {
			steps[i], influences[i] = y[i]-row[anchor.Feature], f.influences[i]
		}
	}
	return steps, influences
}

// findAnchor returns the column of numbers that is nearest to the target, if that is near and mostly present; or else nil.
func (f *fitter) findAnchor(y []float64) (best *ensemble.Anchor) {
	_, deviation := gaussian.Moments(linalg.Column(y), 0, f.influences)
	least, encoding := math.Sqrt(mostAnchorError)*deviation, f.model.Encoding
	for k, feature := range encoding.Features {
		if feature.Part != columns.Value || encoding.Sources[feature.Source].Kind != columns.Number {
			continue
		}
		anchor := &ensemble.Anchor{Feature: k}
		steps, influences := f.stepsFrom(anchor, y)
		if 2*floats.Sum(influences) < floats.Sum(f.influences) {
			continue
		}
		if size := math.Hypot(gaussian.Moments(linalg.Column(steps), 0, influences)); size < least {
			best, least = anchor, size
		}
	}
	return best
}

// stepForm returns the steps from an anchor as a form of the target. Where the anchor is missing, they are their mean.
func (f *fitter) stepForm(anchor *ensemble.Anchor, y []float64) targetForm {
	steps, influences := f.stepsFrom(anchor, y)
	mean, _ := gaussian.Moments(linalg.Column(steps), 0, influences)
	for i, influence := range influences {
		if influence == 0 {
			steps[i] = mean
		}
	}
	return targetForm{y: linalg.Column(steps)}
}
