package binding

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/process"
)

// document reads JSON, a count, and that many arrays of floats or integers.
func (c *call) document() modelfile.Document {
	d := modelfile.Document{JSON: c.bytes()}
	for range c.int() {
		if len(c.args) > 0 && c.args[0].kind == intsArg {
			d.Arrays = append(d.Arrays, modelfile.Array{IsInts: true, Ints: c.int64s()})
		} else {
			d.Arrays = append(d.Arrays, modelfile.Array{Floats: c.floats()})
		}
	}
	return d
}

// sendDocument reads a function, and passes it a document's JSON and then its arrays.
func (c *call) sendDocument(d modelfile.Document) error { return c.hostFunction().runOnDocument(d) }

func (f hostFunction) runOnDocument(d modelfile.Document) error {
	arguments := []any{string(d.JSON)}
	for _, array := range d.Arrays {
		if array.IsInts {
			arguments = append(arguments, array.Ints)
		} else {
			arguments = append(arguments, array.Floats)
		}
	}
	return f.run(arguments...)
}

// storable is a model of any kind.
type storable interface {
	File(job *ntkcore.Job) (modelfile.File, error)
}

// save: a model, Python's own JSON, path.
func save(c *call) error {
	file := must(object[storable](c).File(c.job))
	file.Python = c.bytes()
	return file.Save(c.job.Context, c.text())
}

// load: path, a function of the kind and of Python's own JSON, a function of the document.
func load(c *call) error {
	var file modelfile.File
	check(modelfile.Load(c.job, c.text(), func(found modelfile.File) (err error) {
		file = found
		file.Model, err = checkedDocument(c.job, found)
		return err
	}))
	check(c.hostFunction().run(string(file.Kind), string(file.Python)))
	return c.sendDocument(file.Model)
}

// checkedDocument opens a file's model, and describes it afresh, so that the host gets all its fields and no others.
func checkedDocument(job *ntkcore.Job, file modelfile.File) (modelfile.Document, error) {
	if file.Kind == modelfile.Table {
		m, err := ensemble.OpenFile(job, file)
		if err != nil {
			return modelfile.Document{}, err
		}
		return m.Describe(job)
	}
	if file.Kind == modelfile.Structured {
		m, err := blended.OpenFile(job, file)
		if err != nil {
			return modelfile.Document{}, err
		}
		return m.Describe(job, false)
	}
	m, err := process.OpenFile(job, file)
	if err != nil {
		return modelfile.Document{}, err
	}
	return m.Describe(job, false)
}
