package network_test

import (
	"errors"
	"runtime"
	"testing"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
	"fastntk/ntkcore/network"
)

// ledger is an Allocator that counts the bytes that it has out.
type ledger struct{ bytes int }

func (l *ledger) Allocate(size int) []float64 {
	l.bytes += 8 * size
	return make([]float64, size)
}

func (l *ledger) Free(block []float64) { l.bytes -= 8 * len(block) }

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestManySparseInputsTakeTheirMemoryFromTheJob(t *testing.T) {
	const rows, inputs = 3000, 50
	n := network.Network{WeightStd: 1, BiasStd: 0.1}
	readOut := network.Node{Kind: network.Layer}
	for k := range inputs {
		n.Nodes = append(n.Nodes, network.Node{Kind: network.Input, Columns: []int{k % 4, (k + 1) % 4}})
		readOut.Parents = append(readOut.Parents, k)
	}
	n.Nodes = append(n.Nodes, readOut)
	pattern := dataset.CSR{Features: 4, Starts: []int64{0}}
	var values []float64
	for i := range int64(rows) {
		pattern.Starts = append(pattern.Starts, i+1)
		pattern.Columns = append(pattern.Columns, i%4)
		values = append(values, 1)
	}
	x, err := dataset.Sparse(pattern, values)
	if err != nil {
		t.Fatal(err)
	}

	var lent ledger
	before := liveBytes()
	prepared, err := n.NTK().Prepare(&ntkcore.Job{Context: t.Context(), Memory: &lent}, x)
	if err != nil {
		t.Fatal(err)
	}
	// The packed rows take about 9 MB.
	if own := liveBytes() - before - lent.bytes; own > 1e6 {
		t.Errorf("%d bytes are on Go's heap", own)
	}
	runtime.KeepAlive(prepared)
}

// The sine bounds every variance, while each layer multiplies the NTK by about Scale²/2.
func TestAnNTKThatOverflowsThroughTheScalesIsRefused(t *testing.T) {
	n := network.FullyConnected(80, network.Activation{Kind: network.Sin, Scale: 1000}, 1, 0.1)
	x := randomRows(3, 1, 1)
	if _, err := ntkcore.Gram(t.Context(), n.NNGP(), x, nil); err != nil {
		t.Errorf("NNGP: error %v", err)
	}
	if _, err := ntkcore.Gram(t.Context(), n.NTK(), x, nil); !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("NTK: error %v", err)
	}
}

func TestANilKernelWithDerivativesIsRefused(t *testing.T) {
	var missing *network.Kernel
	_, err := ntkcore.Gram(t.Context(), missing.WithDerivatives(network.BiasStd), randomRows(3, 1, 1), nil)
	if !errors.Is(err, ntkcore.ErrInvalid) {
		t.Errorf("error %v", err)
	}
}
