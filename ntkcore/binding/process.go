package binding

import (
	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/calibration"
	"fastntk/ntkcore/internal/linalg"
	"fastntk/ntkcore/internal/process"
)

// openProcess: document, a count of kernels, each kernel, a new handle.
func openProcess(c *call) error {
	document := c.document()
	kernels := make([]ntkcore.Function, c.int())
	for k := range kernels {
		kernels[k] = c.kernel()
	}
	c.keep(must(process.Open(c.job, document, kernels)))
	return nil
}

func (c *call) process() *process.Model { return object[*process.Model](c) }

// prediction reads a matrix for the means, one without columns or for the deviations, whether those hold the noise, and any diagonal.
func (c *call) prediction() process.Prediction {
	return process.Prediction{Means: c.matrix(), Deviations: c.matrix(), WithNoise: c.bool(), Diagonal: c.floats()}
}

// predict: model, X, prediction.
func predict(c *call) error { return c.process().Predict(c.job, c.data(), c.prediction()) }

// predictJointly: model, X, prediction, room for the covariances.
func predictJointly(c *call) error {
	return c.process().Joint(c.job, c.data(), c.prediction(), c.floats())
}

// differentiate: model, X, prediction.
func differentiate(c *call) error { return c.process().Differentiate(c.job, c.data(), c.prediction()) }

// leaveOneOut: model, prediction.
func leaveOneOut(c *call) error { return c.process().LeaveOneOut(c.job, c.prediction()) }

// predictClasses: model, X, class outputs.
func predictClasses(c *call) error { return c.process().Logits(c.job, c.data(), c.classOutputs()) }

// leaveOneOutClasses: model, class outputs.
func leaveOneOutClasses(c *call) error { return c.process().LeaveOneOutLogits(c.job, c.classOutputs()) }

// logitTransforms says what a row's logits may be turned into.
var logitTransforms = map[string]func(logits []float64){
	"logits":            func([]float64) {},
	"log probabilities": calibration.Normalize,
	"probabilities":     calibration.ToProbabilities,
}

// classOutputs reads the name of a transform, a matrix without columns or for its results, and room for
// each row's most probable class. It returns what fills those from a row's logits.
func (c *call) classOutputs() func(row int, logits []float64) {
	name, results, best := c.text(), c.matrix(), c.ints()
	transform, found := logitTransforms[name]
	if !found {
		panic(invalid("unknown transform %q", name))
	}
	return func(row int, logits []float64) {
		best[row] = floats.MaxIdx(logits)
		if results.Cols > 0 {
			transform(logits)
			copy(linalg.Row(results, row), logits)
		}
	}
}

// trainingObservations: a model of one process; room for its standardised targets, its rows' noises and a new observation's noise.
func trainingObservations(c *call) error {
	p := c.process().Processes[0]
	c.reply(p.Data.Y.Data...)
	c.reply(p.Prior.Noises(c.job, p.Data.Weights)...)
	c.reply(p.NewNoise())
	return nil
}

// whitenByProcess: a model of one process, a matrix to overwrite.
func whitenByProcess(c *call) error {
	p := c.process().Processes[0]
	return c.whitenBy(must(p.FactorRoom(c.job)).Factor(p.Data.Len()))
}
