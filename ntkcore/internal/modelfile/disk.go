package modelfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/fault"
)

// Save writes the file beside the path, and renames it once it is on disk. So the path holds
// either all of it, or what it held before. A file that is replaced passes on its permissions.
func (f File) Save(ctx context.Context, path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	earlier, err := os.Stat(path)
	replaces := err == nil
	if replaces && !earlier.Mode().IsRegular() {
		return fault.Invalid("the path %s is a folder or a device; name a file to save the model in", path)
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(path), "."+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return &fs.PathError{Op: "cannot save", Path: path, Err: errors.Unwrap(err)}
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if replaces {
		if err := draft.Chmod(earlier.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := f.Write(ctx, draft); err != nil {
		return err
	}
	if err := cmp.Or(draft.Sync(), draft.Close(), ctx.Err()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return fmt.Errorf("cannot replace %s, which stays as it was (%w). Close any program that has it open, or save under another name", path, errors.Unwrap(err))
	}
	return nil
}

// Load reads the file at a path, and passes it to open. Any error of either names the path.
func Load(job *ntkcore.Job, path string, open func(File) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return &fs.PathError{Op: "cannot load", Path: path, Err: errors.Unwrap(err)}
	}
	if !info.Mode().IsRegular() {
		return fault.Invalid("the path %s is a folder or a device; name a model file", path)
	}
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	f, err := Read(job, source, info.Size())
	if err == nil {
		err = open(f)
	}
	switch {
	case err == nil || job.Context.Err() != nil:
		return err
	case errors.Is(err, errNewer) || errors.Is(err, errOtherKind):
		return fault.Invalid("the file %s %w", path, err)
	}
	return fault.Invalid("the file %s is cut short, damaged or no model file (%w). Copy or save it again; a pickle opens with pickle.load", path, err)
}

var errOtherKind = errors.New("open it with that package's Load")

// Require reports an error unless the file holds this kind of model.
func (f File) Require(kind Kind) error {
	switch f.Kind {
	case kind:
		return nil
	case Process, Table, Structured:
		return fmt.Errorf("holds a model of package %s; %w", f.Kind, errOtherKind)
	}
	return fmt.Errorf("its kind %.40q is unknown", f.Kind)
}
