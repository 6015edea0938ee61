package binding

import (
	"encoding/json"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp"
	"fastntk/ntkcore/internal/compute"
	"fastntk/ntkcore/internal/kernelspec"
	"fastntk/ntkcore/internal/process"
)

// fitProcess: X, y, config, 0 or the model whose optima tuning starts from, a function of the document.
func fitProcess(c *call) error {
	x, y, config := c.data(), c.data(), c.config()
	if earlier := c.int(); earlier != 0 {
		config.Start = (*gp.Model)(objectOf[*process.Model](earlier).Handle()).Optima()
	}
	for k := range config.Start {
		config.Start[k].Hyperparameters = nil // the host knows which of them still apply, and starts from those
	}
	return c.sendProcess(must(gp.Fit(compute.WithJob(c.job), x, y, config)))
}

// extendProcess: model, X, y, config, a function of the document.
func extendProcess(c *call) error {
	earlier := (*gp.Model)(c.process().Handle())
	return c.sendProcess(must(earlier.Extend(compute.WithJob(c.job), c.data(), c.data(), c.config())))
}

func (c *call) sendProcess(m *gp.Model) error {
	return c.sendDocument(must((*process.Handle)(m).Model().Describe(c.job, true)))
}

// config reads progress; the plain fields in JSON; weights; any bias; and then whether there are
// noise variances, a kernel, a tunable and a cluster, each followed by that if so.
func (c *call) config() (config gp.Config) {
	c.watchProgress()
	c.json(&config)
	config.Weights = c.floats()
	config.Space.Bias = c.optionalFloat()
	if c.bool() {
		config.NoiseVariances = c.data()
	}
	if c.bool() {
		config.Space.Kernel = c.kernel()
	}
	if c.bool() {
		config.Tunable = c.tunable()
	}
	if c.bool() {
		config.Cluster = hostCluster{c.job, c.hostFunction(), c.hostFunction(), c.hostFunction()}
	}
	return config
}

// tunable reads the start and its two bounds; a function of the hyperparameters and the room for
// a kernel's handle; one of X and the hyperparameters, which lends the matrix; and one that lends its derivatives.
func (c *call) tunable() *gp.Tunable {
	t := &gp.Tunable{Start: c.floats(), Lower: c.floats(), Upper: c.floats()}
	kernelAt, gramAt, lastDerivatives := c.hostFunction(), c.hostFunction(), c.hostFunction()
	t.Kernel = func(theta []float64) (ntkcore.Function, error) {
		handle := make([]int, 1)
		if err := kernelAt.run(theta, handle); err != nil {
			return nil, err
		}
		return objectOf[ntkcore.Function](handle[0]), nil
	}
	t.Gram = func(theta []float64, x ntkcore.Data) (gram, derivatives []float64, err error) {
		job := c.job.Scope()
		defer job.Release()
		if gram, err = gramAt.result(append(lend(job, x), theta)...); err != nil {
			return nil, nil, err
		}
		derivatives, err = lastDerivatives.result()
		return gram, derivatives, err
	}
	return t
}

// hostCluster is the host's Dask cluster. Its first two functions take X, a kernel's description in JSON, and its hyperparameters.
type hostCluster struct {
	job      *ntkcore.Job
	gram     hostFunction // those, and the room for the matrix
	send     hostFunction // those alone
	multiply hostFunction // targets, factor, result; for what was sent last
}

func described(kernel ntkcore.Function) string {
	return string(must(json.Marshal(kernelspec.Of(kernel))))
}

func (h hostCluster) Gram(kernel ntkcore.Function, theta []float64, x ntkcore.Data, dst []float64) error {
	return h.gram.runOn(h.job, []ntkcore.Data{x}, described(kernel), theta, dst)
}

func (h hostCluster) Product(kernel ntkcore.Function, theta []float64, x ntkcore.Data) (func(targets int, dst, v []float64) error, error) {
	multiply := func(targets int, dst, v []float64) error { return h.multiply.run(targets, v, dst) }
	return multiply, h.send.runOn(h.job, []ntkcore.Data{x}, described(kernel), theta)
}
