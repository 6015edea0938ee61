package compute

import "iter"

// Ranges cuts 0 to n into pieces of at most size, and yields their ends.
func Ranges(n, size int) iter.Seq2[int, int] {
	return func(yield func(first, end int) bool) {
		for first := 0; first < n; first += size {
			if !yield(first, min(first+size, n)) {
				return
			}
		}
	}
}

// BlockRows returns how many rows of the given width take about 16 MB.
func BlockRows(width int) int { return max((1<<21)/max(width, 1), 64) }

// InBlocks calls do for each range of at most size rows, with a scope for its temporaries.
func (j *Job) InBlocks(n, size int, do func(job *Job, first, end int) error) error {
	scope := j.Scope()
	defer scope.Release()
	for first, end := range Ranges(n, size) {
		if err := j.Context.Err(); err != nil {
			return err
		}
		if err := do(scope, first, end); err != nil {
			return err
		}
		scope.Release()
	}
	return nil
}

// ForEach calls do for 0 to n on the Job's threads, in tasks of the given size.
func (j *Job) ForEach(n, size int, do func(i int)) error {
	return j.Parallel(n, size, func(first, end int) error {
		for i := first; i < end; i++ {
			do(i)
		}
		return nil
	})
}

// Sequence returns the numbers from 0 up to n.
func (j *Job) Sequence(n int) []int {
	numbers := j.Ints(n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
