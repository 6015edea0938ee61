package modelfile_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"fastntk/ntkcore"
	"fastntk/ntkcore/gp"
	"fastntk/ntkcore/internal/blended"
	"fastntk/ntkcore/internal/ensemble"
	"fastntk/ntkcore/internal/modelfile"
	"fastntk/ntkcore/internal/process"
	"fastntk/ntkcore/internal/testkit"
	"fastntk/ntkcore/network"
	"fastntk/ntkcore/structured"
	"fastntk/ntkcore/tabular"
)

// samples returns the files of small models of each kind.
func samples(t testing.TB) (files []modelfile.File) {
	job, space := testkit.NewJob(t), gp.Space{Depths: []int{1}, InputBiases: []float64{1}}
	x, y := testkit.Wave(8, 0)
	labels := mat.NewVecDense(8, []float64{0, 1, 2, 0, 1, 2, 0, 1})
	conv := network.Convolutional([]int{3, 1}, 1, 1, network.Activation{Kind: network.ReLU}, network.Flatten{}, 1, 0.1)
	for _, model := range []*gp.Model{
		testkit.Must(gp.Fit(t.Context(), x, y, gp.Config{Space: space, Solver: gp.Iterative, NoiseVariances: mat.NewDense(8, 2, nil)})),
		testkit.Must(gp.Fit(t.Context(), x, labels, gp.Config{Space: space, Classes: []string{"a", "b", "c"}})),
		testkit.Must(gp.Fit(t.Context(), x, y, gp.Config{Neighbors: 3, Space: gp.Space{Kernel: network.Residual(1, network.Activation{Kind: network.Erf}, 1, 0.1).NTK()}})),
		testkit.Must(gp.Fit(t.Context(), x, y, gp.Config{EntryCost: 1e7, Space: gp.Space{Kernel: conv.NTK()}})),
	} {
		files = append(files, testkit.Must((*process.Handle)(model).Model().File(job)))
	}
	levels := tabular.Levels("level", strings.Split("abababba", ""))
	table := []tabular.Column{tabular.Numbers("number", mat.Col(nil, 0, x)), levels}
	for _, target := range []tabular.Column{tabular.Numbers("y", mat.Col(nil, 0, y)), levels} {
		model := testkit.Must(tabular.Fit(t.Context(), table, target, tabular.Config{}))
		files = append(files, testkit.Must((*ensemble.Handle)(model).Model().File(job)))
	}
	for _, items := range sampleItems() {
		model := testkit.Must(structured.Fit(t.Context(), items, []float64{0, 1, 3}, structured.Config{}))
		files = append(files, testkit.Must((*blended.Handle)(model).Model().File(job)))
	}
	return files
}

// sampleItems returns three items of each kind.
func sampleItems() []structured.Items {
	graph := func(label string) structured.Graph {
		return structured.Graph{Nodes: 1, NodeLabels: map[string][]string{"label": {label}}, Descriptors: []float64{float64(label[0])}}
	}
	return []structured.Items{
		structured.Images(testkit.Normal(3, 4, 0), 2, 2, 1),
		structured.Series(testkit.Normal(4, 1, 0), testkit.Normal(5, 1, 1), testkit.Normal(4, 1, 2)),
		structured.Graphs(graph("a"), graph("b"), graph("c")),
	}
}

func bytesOf(t testing.TB, file modelfile.File) []byte {
	var buffer bytes.Buffer
	testkit.Must(0, file.Write(t.Context(), &buffer))
	return buffer.Bytes()
}

// counter is an Allocator that adds up the bytes that it lends.
type counter struct{ bytes int }

func (c *counter) Allocate(size int) []float64 {
	c.bytes += 8 * size
	return make([]float64, size)
}

func (*counter) Free([]float64) {}

func read(t testing.TB, content []byte) (modelfile.File, error) {
	var lent counter
	file, err := modelfile.Read(&ntkcore.Job{Context: t.Context(), Memory: &lent}, bytes.NewReader(content), int64(len(content)))
	if lent.bytes > len(content) {
		t.Errorf("a file of %d bytes took %d", len(content), lent.bytes)
	}
	return file, err
}

// use opens a file's model and predicts with it. Errors are welcome, but panics are not.
func use(t *testing.T, file modelfile.File) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	job := &ntkcore.Job{Context: ctx}
	var errs []error
	if m, err := process.OpenFile(job, file); err == nil {
		_, _, moments := (*gp.Model)(m.Handle()).Predict(ctx, testkit.Normal(2, 3, 1))
		_, classes := (*gp.Model)(m.Handle()).Probabilities(ctx, testkit.Normal(2, 3, 1))
		errs = append(errs, moments, classes)
	}
	if m, err := ensemble.OpenFile(job, file); err == nil {
		table := []tabular.Column{tabular.Numbers("number", []float64{0.5}), tabular.Levels("level", []string{"new"})}
		_, quantiles := (*tabular.Model)(m.Handle()).Quantiles(ctx, table, 0.1)
		_, classes := (*tabular.Model)(m.Handle()).Probabilities(ctx, table)
		errs = append(errs, quantiles, classes)
	}
	if m, err := blended.OpenFile(job, file); err == nil {
		for _, items := range sampleItems() {
			_, err := (*structured.Model)(m.Handle()).Quantiles(ctx, items, 0.1)
			errs = append(errs, err)
		}
	}
	for _, err := range errs {
		if err != nil && !errors.Is(err, ntkcore.ErrInvalid) && ctx.Err() == nil {
			t.Errorf("an error that is not about the input: %v", err) // such as a worker's panic
		}
	}
}

func FuzzArchive(f *testing.F) {
	for _, file := range samples(f) {
		f.Add(bytesOf(f, file))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if file, err := read(t, content); err == nil {
			use(t, file)
		}
	})
}

// FuzzFields reaches behind the archive's checksums.
func FuzzFields(f *testing.F) {
	files := samples(f)
	for k, file := range files {
		f.Add(uint8(k), file.Model.JSON)
	}
	f.Fuzz(func(t *testing.T, sample uint8, fields []byte) {
		file := files[int(sample)%len(files)]
		file.Model.JSON = fields
		use(t, file)
	})
}

func TestNoWrongValueInAnyFieldCausesAPanic(t *testing.T) {
	value := regexp.MustCompile(`:(-?[\d.e+-]+|"\w*"|\[[^\[\]{}]*\])|\[\d+`)
	wrong := []string{"-1", "0", "7", "4611686018427387904", "1e308", "null", "[]", "[-3]", `"level"`}
	for _, file := range samples(t) {
		fields := string(file.Model.JSON)
		seen := map[string]int{} // the members of an ensemble repeat their fields
		for _, at := range value.FindAllStringIndex(fields, -1) {
			name := fields[max(at[0]-8, 0):at[0]]
			if seen[name]++; seen[name] > 3 {
				continue
			}
			for _, replacement := range wrong {
				file.Model.JSON = []byte(fields[:at[0]+1] + replacement + fields[at[1]:])
				use(t, file)
			}
		}
	}
}

func TestEveryCutAndEveryChangedNumberIsNoticed(t *testing.T) {
	file := samples(t)[0]
	content := bytesOf(t, file)
	for size := range content {
		if _, err := read(t, content[:size]); err == nil {
			t.Fatalf("the first %d bytes passed", size)
		}
	}
	for at := range content {
		damaged := slices.Clone(content)
		damaged[at] ^= 0x10
		found, err := read(t, damaged)
		if err == nil {
			_, err = process.OpenFile(testkit.NewJob(t), found)
		}
		if err == nil && !reflect.DeepEqual(found.Model, testkit.Must(read(t, content)).Model) {
			t.Fatalf("a change in byte %d went unnoticed", at)
		}
	}
}

func TestAMemberThatLiesAboutItsSizeAllocatesNothing(t *testing.T) {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	testkit.Must(archive.CreateRaw(&zip.FileHeader{Name: "model.json", CompressedSize64: 1 << 45, UncompressedSize64: 1 << 45}))
	testkit.Must(0, archive.Close())
	if _, err := read(t, buffer.Bytes()); err == nil || !strings.Contains(err.Error(), "claims more bytes") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedSaveLeavesTheOldFileAndNothingElse(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "model.ntk")
	testkit.Must(0, os.WriteFile(path, []byte("old"), 0o600))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	err := samples(t)[0].Save(cancelled, path)
	if err == nil || string(testkit.Must(os.ReadFile(path))) != "old" || len(testkit.Must(os.ReadDir(folder))) != 1 {
		t.Errorf("error %v, and the folder has changed", err)
	}
}
