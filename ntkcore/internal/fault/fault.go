// Package fault makes the errors that bad arguments or data cause.
package fault

import (
	"errors"
	"fmt"
	"strconv"
)

// ErrInvalid is matched by every error from Invalid.
var ErrInvalid = errors.New("invalid input")

type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }

// Invalid formats an error whose message should name the cause and the remedy.
func Invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// CheckSize reports an error unless data holds exactly rows × columns entries.
func CheckSize[T any](name string, data []T, rows, columns int) error {
	if rows < 0 || columns < 0 || float64(rows)*float64(columns) != float64(len(data)) {
		return Invalid("%s has %d entries, but needs %d × %d", name, len(data), rows, columns)
	}
	return nil
}

// Quoted returns the name of a column or a target as messages show it: in quotes, unless it is a position.
func Quoted(name string) string {
	if _, err := strconv.Atoi(name); err == nil {
		return name
	}
	return "'" + name + "'"
}

// From says that an error counts its rows or items from this one on.
func From(first int, err error) error {
	if first == 0 || !errors.Is(err, ErrInvalid) {
		return err
	}
	return fmt.Errorf("%w. Positions here count from %d on", err, first)
}
