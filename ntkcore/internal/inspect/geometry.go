package inspect

import "fastntk/ntkcore"

// Geometry says how a kernel sees rows: it subtracts any Origin, and then applies any Scales.
type Geometry struct {
	Origin, Scales []float64
	// AnyScales says that features of unlike size are no mistake, as faint pixels are not.
	AnyScales bool
	// AnyOrigin says that the kernel does not depend on where the rows lie.
	AnyOrigin bool
}

// Rows warns of features that drown others, and of rows that lie far from the origin. If the
// caller can centre the rows, it returns the centre of dense ones in the place of that warning.
func (g Geometry) Rows(job *ntkcore.Job, x ntkcore.Data, names []string, canCentre bool) (centre []float64, err error) {
	if g.AnyScales && g.AnyOrigin {
		return nil, nil
	}
	survey, err := newSurvey(x, g.Origin, g.Scales)
	if err != nil {
		return nil, err
	}
	if !g.AnyScales {
		survey.warnIfDrowned(job, names)
	}
	if canCentre {
		centre = survey.origin()
	}
	if centre == nil && !g.AnyOrigin {
		survey.warnIfFar(job)
	}
	return centre, nil
}

// Standardizing returns the geometry that standardises the features of x, if some drown others. Otherwise it has no Scales.
func Standardizing(x ntkcore.Data) (Geometry, error) {
	survey, err := newSurvey(x, nil, nil)
	if drowned, _, _ := survey.drowned(); err != nil || len(drowned) == 0 {
		return Geometry{}, err
	}
	return survey.standardizing(x.Features()), nil
}
