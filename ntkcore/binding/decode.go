package binding

import (
	"unsafe"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/kept"
	"fastntk/ntkcore/internal/linalg"
)

// data reads "dense", rows, features, values; or "sparse", features, row
// pointers, column indices, values; or "strided" and its parts.
func (c *call) data() ntkcore.Data {
	switch kind := c.text(); kind {
	case "dense":
		return must(dataset.Dense(c.int(), c.int(), c.floats()))
	case "sparse":
		return must(dataset.Sparse(dataset.CSR{Features: c.int(), Starts: c.int64s(), Columns: c.int64s()}, c.floats()))
	case "strided":
		name := c.text()
		if read, found := stridedReaders[name]; found {
			return read(c)
		}
		panic(invalid("unknown type %q", name))
	default:
		panic(invalid("unknown kind of data %q", kind))
	}
}

var stridedReaders = map[string]func(*call) ntkcore.Data{
	"int8": strided[int8], "int16": strided[int16], "int32": strided[int32], "int64": strided[int64],
	"uint8": strided[uint8], "uint16": strided[uint16], "uint32": strided[uint32], "uint64": strided[uint64],
	"float32": strided[float32], "float64": strided[float64],
}

// strided reads rows, features, the bytes of the values, and the two strides.
func strided[T dataset.Number](c *call) ntkcore.Data {
	rows, features, raw := c.int(), c.int(), c.bytes()
	values := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(T(0))))
	return must(dataset.Strided(rows, features, values, c.int(), c.int()))
}

// matrix reads rows, columns, values.
func (c *call) matrix() linalg.Matrix { return must(linalg.MatrixOf(c.int(), c.int(), c.floats())) }

// kernel reads a kind, and then what that kind's method does; for a network, a handle;
// for "scaled", a kernel and its feature scales.
func (c *call) kernel() ntkcore.Function {
	switch kind := c.text(); kind {
	case "relu":
		return c.relu()
	case "relu with derivative":
		return c.relu().WithBiasDerivative()
	case "network":
		return object[ntkcore.Function](c)
	case "scaled":
		return ntkcore.WithFeatureScales(c.kernel(), c.floats())
	case "precomputed":
		return kept.Precomputed{}
	case "graph":
		return c.graphKernel()
	case "recurrent":
		return c.recurrentKernel()
	case "blend":
		return c.blend()
	case "host":
		return c.hostKernel()
	default:
		panic(invalid("unknown kind of kernel %q", kind))
	}
}

// blend reads whether a fit is to choose the weights, a distance, a count, and for each term its weight, view and kernel.
func (c *call) blend() *blend.Kernel {
	k := &blend.Kernel{IsOpen: c.bool(), Distance: c.distance()}
	for range c.int() {
		part, view := blend.Part{Form: blend.Plain, Weight: c.float()}, blend.View{First: c.int(), Features: c.int()}
		k.Sources = append(k.Sources, blend.Source{Kernel: c.kernel(), View: view, Parts: []blend.Part{part}})
	}
	return k
}

// distance reads "relu", relu; or "scaled", any scales.
func (c *call) distance() ntkcore.Embedder {
	switch kind := c.text(); kind {
	case "relu":
		return c.relu()
	case "scaled":
		return ntkcore.ScaledDistance(c.floats())
	default:
		panic(invalid("unknown kind of distance %q", kind))
	}
}

// relu reads depth, bias, whether to normalise, input bias, feature scales, origin.
func (c *call) relu() ntkcore.ReLU {
	return ntkcore.ReLU{
		Depth: c.int(), Bias: c.float(), Unnormalized: !c.bool(),
		InputBias: c.float(), FeatureScales: c.floats(), Origin: c.floats(),
	}
}
