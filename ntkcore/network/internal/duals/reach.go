package duals

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
	"fastntk/ntkcore/network/internal/hermite"
)

// largestVariance bounds the input of a series.
const largestVariance = 1e30

// Rules returns a rule for each dual that is not nil, which reaches this variance. It warns of an inaccurate series.
func Rules(job *ntkcore.Job, all []*Dual, reach float64) ([]*Rule, error) {
	rules, known := make([]*Rule, len(all)), map[*Dual]*Rule{nil: nil}
	var worst hermite.Accuracy
	for k, dual := range all {
		if _, found := known[dual]; !found {
			rule, err := dual.upto(job, reach)
			if err != nil {
				return nil, err
			}
			known[dual], worst = rule, worst.Worse(rule.series.Accuracy)
		}
		rules[k] = known[dual]
	}
	worst.Warn(job)
	return rules, nil
}

// Reach finds the variances of some rows again and again, until the rules reach the largest that enters any series.
// It returns the reach of the last pass.
func Reach(pass func(reach float64) (largest float64, err error)) (float64, error) {
	for reach := 1.0; ; {
		largest, err := pass(reach)
		switch {
		case err != nil || largest <= reach:
			return reach, err
		case !(largest <= largestVariance):
			return 0, fault.Invalid("an activation gets a variance above %g; rescale the features or lower weight_std", largestVariance)
		}
		reach = hermite.ReachOf(largest)
	}
}
