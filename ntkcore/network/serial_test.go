package network_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/internal/engine"
	"fastntk/ntkcore/internal/simd"
	. "fastntk/ntkcore/network"
)

// field holds Σ and Θ for all pairs of places of two images.
type field struct {
	height, width int
	pairs         map[[4]int][2]float64
}

func makeField(height, width int, at func(p0, p1, q0, q1 int) [2]float64) field {
	f := field{height, width, map[[4]int][2]float64{}}
	for p := range height * width {
		for q := range height * width {
			f.pairs[[4]int{p / width, p % width, q / width, q % width}] = at(p/width, p%width, q/width, q%width)
		}
	}
	return f
}

// triple is the fields of (x, z), (x, x) and (z, z).
type triple [3]field

func (t triple) each(change func(field) field) triple {
	return triple{change(t[0]), change(t[1]), change(t[2])}
}

// definition applies layers by their formulas, to whole fields.
type definition struct{ Serial }

func (d definition) window(f field, window, stride Size, padding Padding, allPairs bool) field {
	if len(d.Shape) == 2 {
		window.Height, stride.Height = 1, 1
	}
	axis := func(n, w, s int) (out int, place func(p, a int) int) {
		out, before := (n-w)/s+1, 0
		if padding != Valid {
			out = (n + s - 1) / s
			before = max((out-1)*s+w-n, 0) / 2
		}
		return out, func(p, a int) int {
			if padding == Circular {
				return (p*s + a - before + 9*n) % n
			}
			return p*s + a - before
		}
	}
	height, down := axis(f.height, window.Height, stride.Height)
	width, across := axis(f.width, window.Width, stride.Width)
	return makeField(height, width, func(p0, p1, q0, q1 int) (mean [2]float64) {
		count, w := 0.0, window.Width
		for a := range window.Height * w {
			for b := range window.Height * w {
				if a == b || allPairs {
					value := f.pairs[[4]int{down(p0, a/w), across(p1, a%w), down(q0, b/w), across(q1, b%w)}]
					floats.Add(mean[:], value[:])
					count++
				}
			}
		}
		return [2]float64{mean[0] / count, mean[1] / count}
	})
}

func (d definition) apply(t triple, layers ...SerialLayer) triple {
	for _, layer := range layers {
		whole := Size{Height: t[0].height, Width: t[0].width}
		switch layer := layer.(type) {
		case Conv:
			weight, bias := d.WeightStd, d.BiasStd
			if layer.WeightStd != nil {
				weight, bias = *layer.WeightStd, *layer.BiasStd
			}
			stride := Size{Height: max(layer.Stride.Height, 1), Width: max(layer.Stride.Width, 1)}
			t = d.apply(t.each(func(f field) field {
				f = d.window(f, layer.Window, stride, layer.Padding, false)
				for key, value := range f.pairs {
					covariance := weight*weight*value[0] + bias*bias
					f.pairs[key] = [2]float64{covariance, weight*weight*value[1] + covariance}
				}
				return f
			}), layer.Activation)
		case Dense:
			t = d.apply(t, Conv{Window: Square(1), Activation: layer.Activation})
		case AvgPool:
			t = t.each(func(f field) field { return d.window(f, layer.Window, layer.Stride, Valid, true) })
		case GlobalAvgPool:
			t = t.each(func(f field) field { return d.window(f, whole, whole, Valid, true) })
		case Flatten:
			t = t.each(func(f field) field { return d.window(f, whole, whole, Valid, false) })
		case Block:
			branch := d.apply(t, layer.Layers...)
			for k := range t {
				for key, value := range t[k].pairs {
					branch[k].pairs[key] = [2]float64{branch[k].pairs[key][0] + value[0], branch[k].pairs[key][1] + value[1]}
				}
			}
			t = branch
		case Activation:
			t = triple{activated(layer, t[0], t[1], t[2]), activated(layer, t[1], t[1], t[1]), activated(layer, t[2], t[2], t[2])}
		}
	}
	return t
}

// activated takes its duals from Activation.Dual, which shares no code with the convolutions.
func activated(a Activation, f, left, right field) field {
	var keys [][4]int
	var p, q, c []float64
	for key, value := range f.pairs {
		keys = append(keys, key)
		p = append(p, left.pairs[[4]int{key[0], key[1], key[0], key[1]}][0])
		q = append(q, right.pairs[[4]int{key[2], key[3], key[2], key[3]}][0])
		c = append(c, value[0])
	}
	products, gains := make([]float64, len(c)), make([]float64, len(c))
	if err := a.Dual(&ntkcore.Job{Context: context.Background()}, products, gains, p, q, c); err != nil {
		panic(err)
	}
	result := field{f.height, f.width, map[[4]int][2]float64{}}
	for k, key := range keys {
		result.pairs[key] = [2]float64{products[k], gains[k] * f.pairs[key][1]}
	}
	return result
}

func (d definition) kernels(x, z []float64) (nngp, ntk float64) {
	channels, width := d.Shape[len(d.Shape)-1], d.Shape[len(d.Shape)-2]
	input := func(x, z []float64) field {
		return makeField(len(x)/channels/width, width, func(p0, p1, q0, q1 int) [2]float64 {
			left, right := x[(p0*width+p1)*channels:][:channels], z[(q0*width+q1)*channels:][:channels]
			return [2]float64{floats.Dot(left, right) / float64(channels)}
		})
	}
	t := d.apply(triple{input(x, z), input(x, x), input(z, z)}, d.Layers...)
	result := d.apply(t, Dense{})[0].pairs[[4]int{}]
	return result[0], result[1]
}

var (
	same = Conv{Window: Square(3), Activation: relu}
	bare = Conv{Window: Square(3)}
	ring = Conv{Window: Square(3), Padding: Circular}
	pool = AvgPool{Window: Square(2), Stride: Square(2)}
)

func serial(shape []int, layers ...SerialLayer) Serial {
	return Serial{Shape: shape, Layers: layers, WeightStd: 1.3, BiasStd: 0.2}
}

func serialNetworks() map[string]Serial {
	image, series := []int{4, 6, 2}, []int{13, 1}
	networks := map[string]Serial{
		"flatten":               serial(image, same, same, Flatten{}, Dense{Activation: relu}),
		"no bias":               Convolutional(image, 2, 3, relu, GlobalAvgPool{}, 1.4, 0),
		"pools":                 serial([]int{4, 8, 1}, same, pool, same, pool, same, GlobalAvgPool{}, Dense{Activation: relu}),
		"pool, flatten":         serial(image, pool, bare, AvgPool{Window: Square(2), Stride: Square(1)}, relu, Flatten{}),
		"strides":               serial(image, Conv{Window: Size{Height: 2, Width: 3}, Stride: Size{Height: 1, Width: 2}, Activation: relu}, Conv{Window: Square(2), Stride: Square(2), Padding: Valid}, GlobalAvgPool{}),
		"own scales":            serial(image, Conv{Window: Square(4), WeightStd: new(0.7), BiasStd: new(0.9), Activation: relu}, GlobalAvgPool{}),
		"circular":              serial(image, ring, relu, pool, ring, relu, GlobalAvgPool{}),
		"circular, strided":     serial(series, same, Conv{Window: Square(4), Stride: Square(3), Padding: Circular}, relu, ring, AvgPool{Window: Square(3), Stride: Square(2)}, Flatten{}),
		"blocks":                serial(image, bare, Block{Layers: []SerialLayer{relu, bare, Block{Layers: []SerialLayer{relu, ring}}, Dense{}}}, relu, pool, same, Flatten{}),
		"block, then a pool":    serial(series, bare, Block{Layers: []SerialLayer{relu, ring}}, Conv{Window: Square(2), Padding: Valid}, pool, Block{Layers: []SerialLayer{ring}}, relu, pool, Flatten{}),
		"two blocks":            serial(series, bare, Block{Layers: []SerialLayer{relu, ring}}, Block{Layers: []SerialLayer{relu, bare}}, AvgPool{Window: Square(5), Stride: Square(4)}, Flatten{}),
		"pool that skips":       serial(series, same, AvgPool{Window: Square(1), Stride: Square(4)}, same, GlobalAvgPool{}),
		"nothing but a flatten": serial(series, Flatten{}),
	}
	for _, a := range []Activation{{Kind: LeakyReLU, Slope: -0.3, Scale: 1.2}, {Kind: Abs}, {Kind: Erf, Scale: 2}, {Kind: Sin, Scale: 2}, {Kind: GELU, Scale: 2}} {
		networks[a.Kind.String()] = Convolutional(series, 2, 3, a, GlobalAvgPool{}, 1.3, 0.2)
	}
	return networks
}

// pictures returns random images, of which 1 equals 0, 2 is black, and 3 is half black.
func pictures(n int, shape []int) *mat.Dense {
	source, size := rand.New(rand.NewPCG(0, 0)), 1
	for _, side := range shape {
		size *= side
	}
	x := mat.NewDense(n, size, nil)
	x.Apply(func(int, int, float64) float64 { return source.NormFloat64() }, x)
	x.SetRow(1, x.RawRowView(0))
	clear(x.RawRowView(2))
	clear(x.RawRowView(3)[:size/2])
	return x
}

func entriesOn(t *testing.T, kernel ntkcore.Function, x, y mat.Matrix) ntkcore.Entries {
	job := &ntkcore.Job{Context: t.Context()}
	left, _ := dataset.Of(x)
	entries, err := ntkcore.Within(job, kernel, left)
	if y != nil {
		right, _ := dataset.Of(y)
		entries, err = ntkcore.Between(job, kernel, left, right)
	}
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestSerialMatchesItsDefinition(t *testing.T) {
	for name, net := range serialNetworks() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareWithDefinition(t, net)
		})
	}
}

func compareWithDefinition(t *testing.T, net Serial) {
	const n = 18 // beyond one vector at either precision
	x := pictures(n, net.Shape)
	pairs := [][2]int{{1, 0}, {2, 2}, {3, 2}, {3, 17}, {16, 9}}
	var want [2][]float64
	for _, pair := range pairs {
		nngp, ntk := definition{net}.kernels(x.RawRowView(pair[0]), x.RawRowView(pair[1]))
		want[0], want[1] = append(want[0], nngp), append(want[1], ntk)
	}
	for _, backend := range simd.Names() {
		for single, tolerance := range map[bool]float64{false: 1e-8, true: 2e-4} {
			net.Float32 = single
			for k, kernel := range []*SerialKernel{net.NNGP(), net.NTK()} {
				if backend == "portable" && k == 0 {
					continue
				}
				gram, diagonal := make([]float64, n*n), make([]float64, n)
				entries, options := entriesOn(t, kernel, x, nil), ntkcore.Options{Backend: backend}
				if err := errors.Join(entries.Fill(t.Context(), options, gram, nil), entries.Diagonal(t.Context(), options, diagonal)); err != nil {
					t.Fatal(err)
				}
				for at, pair := range pairs {
					got := gram[pair[0]*n+pair[1]]
					if !(math.Abs(got-want[k][at]) <= tolerance*want[k][0]) || diagonal[pair[1]] != gram[pair[1]*(n+1)] {
						t.Errorf("%s, float32 %v, kernel %d, images %v: got %.12g, want %.12g", backend, single, k, pair, got, want[k][at])
					}
				}
			}
		}
	}
}

func TestEveryWayToASerialMatrixAgrees(t *testing.T) {
	const n, size = 3 * engine.GroupSpan, 50
	kernel := serial([]int{3, 1}, same, Flatten{}).NTK()
	x := pictures(n, []int{3, 1})
	gram, err := ntkcore.Gram(t.Context(), kernel, x, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, columns := range []int{3, n} {
		right := x.Slice(0, columns, 0, 3)
		var other mat.Matrix
		if columns < n {
			other = right
		}
		var want mat.Dense
		want.Mul(gram.Slice(0, n, 0, columns), right)
		got := make([]float64, n*3)
		err := entriesOn(t, kernel, x, other).Apply(t.Context(), ntkcore.Options{}, 3, got, mat.DenseCopyOf(right).RawMatrix().Data)
		if err != nil || !floats.EqualApprox(got, want.RawMatrix().Data, 1e-10) {
			t.Errorf("the product with %d columns differs; error %v", columns, err)
		}
	}
	groups := make([]float64, 6*size*size)
	err = entriesOn(t, kernel, x, nil).FillGroups(t.Context(), ntkcore.Options{}, size, groups)
	if first := engine.GroupSpan + size; err != nil || !mat.Equal(mat.NewDense(size, size, groups[3*size*size:][:size*size]), gram.Slice(first, first+size, first, first+size)) {
		t.Errorf("a group differs; error %v", err)
	}
}

func TestBadSerialsAreRefusedByLayer(t *testing.T) {
	image := []int{6, 6, 1}
	for words, net := range map[string]Serial{
		"the shape must be":                            serial([]int{6, 0}, Flatten{}),
		"layer 1 has a window of 7 × 7":                serial(image, Conv{Window: Square(7)}, Flatten{}),
		"layer 3 pools windows of 2 × 2":               serial(image, same, pool, pool, Flatten{}),
		"the read-out needs one place, but gets 6 × 6": serial(image, same),
		"layer 2 is an activation whose input":         serial(image, same, relu, Flatten{}),
		"layers give 4 × 4 places":                     serial(image, bare, Block{Layers: []SerialLayer{Conv{Window: Square(3), Padding: Valid}}}),
		"depend on each other":                         serial(image, bare, Block{Layers: []SerialLayer{same}}),
		"known only by its dual":                       serial(image, Dense{Activation: Activation{Kind: ByDual, GivenDual: func(_, _, _, _, _ []float64) error { return nil }}}),
		"the network has no layers":                    Myrtle(image, 6, 1, 0),
		"images of shape [3 3 1] have 9":               serial([]int{3, 3, 1}, Flatten{}),
		"layer 1 gets a variance":                      Convolutional(image, 1, 3, Activation{Kind: Erf}, Flatten{}, 1e5, 0),
	} {
		_, err := ntkcore.Gram(t.Context(), net.NTK(), pictures(4, image), nil)
		if !errors.Is(err, ntkcore.ErrInvalid) || !strings.Contains(err.Error(), words) {
			t.Errorf("want %q, got %v", words, err)
		}
	}
}

func ExampleMyrtle() {
	images := mat.NewDense(3, 8*8, nil) // a bar, the bar moved along itself, and the bar turned
	for k := range 4 {
		images.Set(0, 3*8+k+1, 8)
		images.Set(1, 3*8+k+3, 8)
		images.Set(2, (k+1)*8+3, 8)
	}
	gram, err := ntkcore.Gram(context.Background(), Myrtle([]int{8, 8, 1}, 5, 1.4, 0).NTK(), images, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("nearer when moved than when turned:", gram.At(0, 1) > gram.At(0, 2))
	// Output: nearer when moved than when turned: true
}

func BenchmarkSerial(b *testing.B) {
	shape := []int{32, 32, 3}
	x := pictures(128, shape)
	for name, net := range map[string]Serial{
		"pool":    Convolutional(shape, 21, 3, relu, GlobalAvgPool{}, 1.4, 0.1),
		"myrtle":  Myrtle(shape, 5, 1.4, 0),
		"flatten": Convolutional(shape, 21, 3, relu, Flatten{}, 1.4, 0.1),
	} {
		for _, single := range []bool{false, true} {
			net.Float32 = single
			kernel := net.NTK()
			b.Run(fmt.Sprint(name, " float32=", single), func(b *testing.B) {
				size := map[string][2]int{"pool": {2, 16}, "myrtle": {8, 16}, "flatten": {128, 128}}[name]
				for b.Loop() {
					if _, err := ntkcore.Gram(b.Context(), kernel, x.Slice(0, size[0], 0, 3072), x.Slice(0, size[1], 0, 3072)); err != nil {
						b.Fatal(err)
					}
				}
				values, _ := kernel.Values()
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size[0]*size[1]*values), "ns/value")
			})
		}
	}
}
