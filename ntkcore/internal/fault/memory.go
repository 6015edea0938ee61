package fault

import (
	"errors"
	"fmt"
	"strconv"
)

// ErrMemory is matched by every error from Memory.
var ErrMemory = errors.New("not enough memory")

type memoryError struct{ error }

func (memoryError) Is(target error) bool { return target == ErrMemory }

// Memory formats the error of work that would exceed its budget.
func Memory(format string, args ...any) error { return memoryError{fmt.Errorf(format, args...)} }

// Count writes a number that is not negative with commas between the thousands.
func Count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

// Bytes writes a size in bytes, MB or GB.
func Bytes(size float64) string {
	switch {
	case size < 1e5:
		return Count(int(max(size, 0))) + " bytes"
	case size < 999e6:
		return fmt.Sprintf("%.3g MB", size/1e6)
	}
	tenths := int(size/1e8 + 0.5)
	return fmt.Sprintf("%s.%d GB", Count(tenths/10), tenths%10)
}
