package views

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/blend"
	"fastntk/ntkcore/internal/gaussian"
	"fastntk/ntkcore/internal/layerwise"
	"fastntk/ntkcore/internal/linalg"
)

// imageNetwork is two convolutions, each with an exponential activation and a pool. At the same width its
// features are more accurate than those of ReLUs, and also than the exact kernel of a deeper network with a stride.
type imageNetwork struct {
	Shape
	layers         *layerwise.Network
	cells, regions grid // after each pool
	first, second  *layerwise.Projection
}

// The features that a cell and a region bring to the views under a dense network.
const cellFeatures, regionFeatures = 32, 256

// grid is the number of places down and across.
type grid [2]int

func (g grid) places() int { return g[0] * g[1] }

// coarsened returns a grid of like proportions with about side × side places, unless g has fewer.
func (g grid) coarsened(side int) grid {
	down := min(max(int(math.Round(float64(side)*math.Sqrt(float64(g[0])/float64(g[1])))), 1), g[0], side*side)
	return grid{down, min(side*side/down, g[1])}
}

// convolution returns that with a square window, padded with zeros.
func (g grid) convolution(window int) layerwise.Convolve {
	down, across := min(window, g[0]), min(window, g[1])
	c := layerwise.Convolve{Size: down * across, Weight: 1}
	for place := range g.places() {
		for tap := range c.Size {
			y, x := place/g[1]+tap/across-(down-1)/2, place%g[1]+tap%across-(across-1)/2
			if c.Taps = append(c.Taps, y*g[1]+x); min(y, x) < 0 || y >= g[0] || x >= g[1] {
				c.Taps[len(c.Taps)-1] = layerwise.Outside
			}
		}
	}
	return c
}

// poolTo returns the means under a tent at each place of a coarser grid, which reaches to the next such places.
func (g grid) poolTo(coarse grid) layerwise.Pool {
	tent := func(axis, from, to int) float64 {
		distance := (float64(from)+0.5)*float64(coarse[axis])/float64(g[axis]) - (float64(to) + 0.5)
		return max(1-math.Abs(distance), 0)
	}
	var links layerwise.Links
	for to := range coarse.places() {
		var sources []int
		var weights []float64
		for from := range g.places() {
			if weight := tent(0, from/g[1], to/coarse[1]) * tent(1, from%g[1], to%coarse[1]); weight > 0 {
				sources, weights = append(sources, from), append(weights, weight)
			}
		}
		floats.Scale(1/floats.Sum(weights), weights)
		links.Add(sources, weights)
	}
	return layerwise.Pool(links)
}

func newImageNetwork(shape Shape) imageNetwork {
	pixels := grid{shape.Height, shape.Width}
	n := imageNetwork{Shape: shape, cells: pixels.coarsened(8)}
	n.regions = n.cells.coarsened(3)
	first, second := &layerwise.Activation{Sharpness: 3, Width: 256}, &layerwise.Activation{Sharpness: 4, Width: 1024}
	n.first, n.second = &layerwise.Projection{Of: first, Rank: 128}, &layerwise.Projection{Of: second, Rank: 640}
	n.layers = &layerwise.Network{Channels: shape.Channels, Places: pixels.places(), Steps: []layerwise.Step{
		pixels.convolution(3), first, pixels.poolTo(n.cells), n.first, layerwise.Emit{Leading: cellFeatures},
		n.cells.convolution(2), second, n.cells.poolTo(n.regions), n.second, layerwise.Emit{},
	}}
	return n
}

// networkViews holds the leading features of the first layer at each cell, and of the second at each region. The
// last two hold all of the second's, for the image and its mirror image together: at each region, and over all.
type networkViews struct{ first, second, regions, global blend.View }

func (n imageNetwork) views(l *layout) networkViews {
	width := n.second.Features()
	return networkViews{
		l.next(n.cells.places() * min(n.first.Features(), cellFeatures)), l.next(n.regions.places() * min(width, regionFeatures)),
		l.next(n.regions.places() * width), l.next(width),
	}
}

// withMirrorImages returns each image, and after it the same with left and right swapped.
func (n imageNetwork) withMirrorImages(images linalg.Matrix) layerwise.Items {
	values := func(item int) []float64 {
		pixels := linalg.Row(images, item/2)
		if item%2 == 0 {
			return pixels
		}
		pixels = slices.Clone(pixels)
		for line := range slices.Chunk(pixels, n.Width*n.Channels) {
			slices.Reverse(line)
			for pixel := range slices.Chunk(line, n.Channels) {
				slices.Reverse(pixel)
			}
		}
		return pixels
	}
	return layerwise.Grids{Count: 2 * images.Rows, Size: n.Height * n.Width, Values: values}
}

func (n imageNetwork) fit(job *ntkcore.Job, images linalg.Matrix, seed gaussian.Seed) error {
	return n.layers.Fit(job, n.withMirrorImages(images), seed)
}

// write fills the views of a row for each image.
func (n imageNetwork) write(job *ntkcore.Job, rows linalg.Matrix, v networkViews, images linalg.Matrix) error {
	const blockImages = 256
	return job.InBlocks(images.Rows, blockImages, func(job *ntkcore.Job, first, end int) error {
		features := linalg.New(job, 2*(end-first), n.layers.Features())
		if err := n.layers.Transform(job, n.withMirrorImages(linalg.Rows(images, first, end)), features); err != nil {
			return err
		}
		job.Report(ntkcore.Progress{Stage: "Features", Unit: "images", Done: end, Total: images.Rows})
		return job.ForEach(end-first, 16, func(k int) { v.fill(linalg.Row(rows, first+k), linalg.Row(features, 2*k), linalg.Row(features, 2*k+1)) })
	})
}

// fill takes the features of an image and of its mirror image. Each view gets the length 1.
func (v networkViews) fill(row, own, mirrored []float64) {
	split, width := copy(in(row, v.first), own), v.global.Features
	floats.AddTo(in(row, v.regions), own[split:], mirrored[split:])
	regions := v.regions.Features / width
	leading := v.second.Features / regions
	for region := range regions {
		copy(in(row, v.second)[region*leading:], own[split+region*width:][:leading])
		floats.Add(in(row, v.global), in(row, v.regions)[region*width:][:width])
	}
	for _, view := range []blend.View{v.first, v.second, v.regions, v.global} {
		floats.Scale(1/cmp.Or(floats.Norm(in(row, view), 2), 1), in(row, view))
	}
}
