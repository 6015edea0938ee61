package solver

import (
	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/linalg"
)

// Tail is the last observations of a [Solution], with their block of K⁻¹.
type Tail struct {
	inverse linalg.Matrix // its upper triangle
	alpha   linalg.Matrix
}

// Tail returns that many of the last observations, in memory from job.
func (s Solution) Tail(job *ntkcore.Job, count int) (Tail, error) {
	n := s.Alpha.Rows
	factor := linalg.Factor{U: linalg.Copy(job, linalg.Block(s.Room.Factor(n).U, n-count, n-count, count, count))}
	return Tail{factor.U, linalg.Rows(s.Alpha, n-count, n)}, factor.Invert(job)
}

// GroupErrors returns each observation's targets less their prediction from all observations outside its group.
// For a group G those are (K⁻¹)_GG⁻¹·alpha_G.
func (t Tail) GroupErrors(job *ntkcore.Job, groups []int) (linalg.Matrix, error) {
	members := map[int][]int{}
	for i, group := range groups {
		members[group] = append(members[group], i)
	}
	errors := linalg.New(job, t.alpha.Rows, t.alpha.Cols)
	for _, rows := range members {
		if err := t.leaveOut(job, rows, errors); err != nil {
			return linalg.Matrix{}, err
		}
	}
	return errors, nil
}

func (t Tail) leaveOut(job *ntkcore.Job, rows []int, errors linalg.Matrix) error {
	job = job.Scope()
	defer job.Release()
	block, own := linalg.New(job, len(rows), len(rows)), linalg.TakeRows(job, t.alpha, rows)
	for a, i := range rows {
		for b, j := range rows {
			linalg.Row(block, a)[b] = linalg.Row(t.inverse, min(i, j))[max(i, j)]
		}
	}
	factor, _, err := linalg.FactorizeWithJitter(job, block)
	if err != nil {
		return err
	}
	factor.Solve(own)
	for a, i := range rows {
		copy(linalg.Row(errors, i), linalg.Row(own, a))
	}
	return nil
}
