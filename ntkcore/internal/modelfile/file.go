package modelfile

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"fastntk/ntkcore"
)

// Version is that of the files which Save writes, and the newest that Load reads.
const Version = 1

const (
	format     = "fastntk model"
	headerName = "model.json"
	chunk      = 1 << 16 // the numbers that are converted at a time
)

// Kind says which package's model a file holds.
type Kind string

// The kinds of model.
const (
	Process    Kind = "gp"
	Table      Kind = "tabular"
	Structured Kind = "structured"
)

// File is the content of a model file.
type File struct {
	Kind  Kind
	Model Document
	// Python is what that package adds, such as the estimator's parameters. Go only passes it on.
	Python json.RawMessage
}

// versioned is the part of the header that every version has.
type versioned struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type header struct {
	versioned
	Kind   Kind            `json:"kind"`
	Model  json.RawMessage `json:"model"`
	Python json.RawMessage `json:"python,omitempty"`
}

func arrayName(position int, isInts bool) string {
	if isInts {
		return fmt.Sprintf("arrays/%d.int64", position)
	}
	return fmt.Sprintf("arrays/%d.float64", position)
}

// Write writes the file as a ZIP archive without compression.
func (f File) Write(ctx context.Context, w io.Writer) error {
	text, err := json.Marshal(header{versioned{format, Version}, f.Kind, f.Model.JSON, f.Python})
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	if err := writeMember(ctx, archive, headerName, text); err != nil {
		return err
	}
	for k, array := range f.Model.Arrays {
		if array.IsInts {
			err = writeMember(ctx, archive, arrayName(k, true), array.Ints)
		} else {
			err = writeMember(ctx, archive, arrayName(k, false), array.Floats)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeMember[T byte | int64 | float64](ctx context.Context, archive *zip.Writer, name string, values []T) error {
	member, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	if err != nil {
		return err
	}
	for part := range slices.Chunk(values, chunk) {
		if err := cmp.Or(ctx.Err(), binary.Write(member, binary.LittleEndian, part)); err != nil {
			return err
		}
	}
	return nil
}

// errNewer marks a file that a later version wrote.
var errNewer = errors.New("upgrade fastntk to open it")

// Read reads a file of this size. Its arrays come from job, and together take no more than that size.
func Read(job *ntkcore.Job, r io.ReaderAt, size int64) (File, error) {
	members, err := listMembers(r, size)
	if err != nil {
		return File{}, err
	}
	h, err := readHeader(job, members[headerName])
	if err != nil {
		return File{}, err
	}
	f := File{Kind: h.Kind, Model: Document{JSON: h.Model}, Python: h.Python}
	for k := 0; ; k++ {
		var array Array
		if member := members[arrayName(k, false)]; member != nil {
			array.Floats = job.Floats(int(member.UncompressedSize64 / 8))
			err = readMember(job.Context, member, array.Floats)
		} else if member := members[arrayName(k, true)]; member != nil {
			array = Array{IsInts: true, Ints: job.Int64s(int(member.UncompressedSize64 / 8))}
			err = readMember(job.Context, member, array.Ints)
		} else {
			return f, nil
		}
		if err != nil {
			return File{}, err
		}
		f.Model.Arrays = append(f.Model.Arrays, array)
	}
}

// listMembers returns an archive's members by name, if the file has room for the sizes that they claim.
func listMembers(r io.ReaderAt, size int64) (map[string]*zip.File, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, err
	}
	members, left := map[string]*zip.File{}, uint64(size)
	for _, member := range archive.File {
		if member.Method != zip.Store || member.UncompressedSize64 > left {
			return nil, fmt.Errorf("its member %.40q is compressed, or claims more bytes than the file has", member.Name)
		}
		left -= member.UncompressedSize64
		members[member.Name] = member
	}
	return members, nil
}

func readHeader(job *ntkcore.Job, member *zip.File) (h header, err error) {
	if member == nil {
		return h, fmt.Errorf("it has no %s", headerName)
	}
	text := make([]byte, member.UncompressedSize64)
	if err := readMember(job.Context, member, text); err != nil {
		return h, err
	}
	if err := json.Unmarshal(text, &h.versioned); err != nil {
		return h, err
	}
	switch {
	case h.Format != format || h.Version < 1:
		return h, fmt.Errorf("its %s names no version of the format %q", headerName, format)
	case h.Version > Version:
		return h, fmt.Errorf("is a model file of version %d, but this fastntk reads versions up to %d; %w", h.Version, Version, errNewer)
	}
	return h, json.Unmarshal(text, &h)
}

// readMember fills values with the whole of a member, and checks its checksum.
func readMember[T byte | int64 | float64](ctx context.Context, member *zip.File, values []T) error {
	r, err := member.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	for part := range slices.Chunk(values, chunk) {
		if err := cmp.Or(ctx.Err(), binary.Read(r, binary.LittleEndian, part)); err != nil {
			return err
		}
	}
	rest, err := io.Copy(io.Discard, r)
	if err == nil && rest > 0 {
		return fmt.Errorf("%s does not hold whole numbers of 8 bytes", member.Name)
	}
	return err
}
