package tape

import (
	"slices"
	"testing"

	"fastntk/ntkcore"
)

func compile(t *testing.T, tape *Tape, outputs ...Value) *Plan {
	t.Helper()
	plan, err := tape.Compile(t.Context(), outputs)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestOnlyWhatIsNeededIsKept(t *testing.T) {
	tape := New()
	left, right := tape.Given(0).Scale(2).Exp().Sides()
	unusedLeft, unusedRight := tape.Given(1).Sides()
	unused := unusedLeft.Mul(unusedRight)
	first := left.Mul(right).Scale(1).Add(unused.Scale(0))
	second := right.Mul(left)
	plan := compile(t, tape, first.Add(second))
	if instructions := len(plan.program.Code); instructions != 2 {
		t.Errorf("%d instructions, want one product and one sum", instructions)
	}
	if len(plan.rowCode) != 3 || plan.vectors != 1 || plan.temporaries != 1 {
		t.Errorf("%d row instructions, %d vectors and %d temporaries, want 3, 1 and 1", len(plan.rowCode), plan.vectors, plan.temporaries)
	}
}

func TestRegistersAreReusedOnceTheyAreDead(t *testing.T) {
	tape := New()
	left, right := tape.Given(0).Sides()
	product := left.Mul(right)
	multiple := product
	for range 100 {
		multiple = multiple.Add(product)
	}
	plan := compile(t, tape, multiple.Mul(multiple), product)
	for _, instruction := range plan.program.Code {
		if instruction.First > 1 {
			t.Fatalf("register %d is used, where two suffice", instruction.First)
		}
	}

	job := &ntkcore.Job{Context: t.Context()}
	side, err := plan.Prepare(job, Rows{Len: 2, Given: func(_ int, dst []float64) { copy(dst, []float64{1, 2}) }})
	if err != nil {
		t.Fatal(err)
	}
	bound, err := plan.Bind(job, side, side)
	if err != nil {
		t.Fatal(err)
	}
	matrix, err := bound.Matrix()
	if err != nil {
		t.Fatal(err)
	}
	got := make([]float64, 8)
	if err := matrix.Fill(job.Context, job.Options, got[:4], got[4:]); err != nil {
		t.Fatal(err)
	}
	if want := []float64{101 * 101, 202 * 202, 202 * 202, 404 * 404, 1, 2, 2, 4}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
