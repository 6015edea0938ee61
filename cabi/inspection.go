package main

import (
	"strings"

	"fastntk/ntkcore/gp"
)

// names reads names on a line each, or none.
func (c *call) names() []string {
	if text := c.text(); text != "" {
		return strings.Split(text, "\n")
	}
	return nil
}

// inspectRows: X, origin, scales, whether the scales are known, names, whether the origin
// matters; and no room, or room for a better origin that then stays as it is if there is none.
func inspectRows(c *call) error {
	survey := must(gp.NewSurvey(c.data(), c.floats(), c.floats()))
	if scalesKnown, names := c.bool(), c.names(); scalesKnown {
		survey.WarnIfDrowned(c.job, names)
	}
	originMatters := c.bool()
	if copy(c.floats(), survey.Origin()) == 0 && originMatters {
		survey.WarnIfFar(c.job)
	}
	return nil
}

// inspectTargets: a matrix of targets, weights, names.
func inspectTargets(c *call) error {
	return gp.WarnOfWildTargets(c.job, c.matrix(), c.floats(), c.names())
}

// inspectNoise: the handle of a posterior, names.
func inspectNoise(c *call) error {
	return gp.WarnOfUnequalNoise(c.job, kept[gp.Posterior](c), c.names())
}
