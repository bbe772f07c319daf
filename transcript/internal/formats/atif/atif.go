// Package atif reads Harbor's Agent Trajectory Interchange Format: the document of version 1, and
// both kinds of JSON Lines of version 2, trajectories and events, also from an archive.
//
// Traps:
//   - In version 1, a run can go on in another file, which opens with copies of steps. Its final metrics cover both files.
//   - The metrics of a step that made several calls are sums, and no prompt was that large.
//   - In version 2, a copied step keeps its metrics, and a branch may leave out the steps that it shares with its parent.
//   - Version 2 may keep only a preview of a long text, beside its true length.
//   - A summary request may be a trajectory of its own.
//   - In a stream of events one reply is several, which each repeat its metrics.
package atif

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads Harbor ATIF trajectories.
var Format = &build.Format{
	Name:         "atif",
	Description:  "Harbor ATIF trajectories, versions 1 and 2",
	Traits:       session.Traits{UsageOptional: true},
	Detect:       detect,
	DetectBinary: isArchive,
	Owns: func(s input.Shape) bool {
		return s.Has("type", "trajectory_id") || s.Has("type", "session") || s.Has("type", "event")
	},
	Read: read,
	Join: join,
}

func detect(s input.Shape) bool {
	return strings.HasPrefix(s.Str("schema_version"), "ATIF-") || strings.HasPrefix(s.At("meta").Str("schema_version"), "ATIF-") ||
		s.Str("type") == "event" && s.Has("trajectory_id") && s.At("event").Has("event_id") // a stream may lack its header
}

// isArchive finds a tar file that opens with the document, as it must. Its compression has been undone.
func isArchive(head []byte) bool {
	const magicAt = 257
	if len(head) < magicAt || !bytes.HasPrefix(head[magicAt:], []byte("ustar")) {
		return false
	}
	first, err := tar.NewReader(bytes.NewReader(head)).Next()
	return err == nil && path.Clean(first.Name) == "atif.jsonl"
}

// unpack makes the archive's document the text of the source.
func unpack(src *build.Source) error {
	archive := tar.NewReader(src.Text)
	if _, err := archive.Next(); err != nil {
		return err
	}
	document, err := io.ReadAll(archive)
	src.Text.Reset(bytes.NewReader(document))
	return err
}

// record is a document of version 1, or a line of version 2.
type record struct {
	trajectoryV1
	lineV2
}

var errVersion = errors.New("only versions 1 and 2 of ATIF are known")

func read(src *build.Source) error {
	if head, _ := src.Text.Peek(input.HeadBytes); isArchive(head) {
		if err := unpack(src); err != nil {
			return err
		}
	}
	doc := newDocument(src)
	for r := range input.LineRecords[record](src.File) {
		switch {
		case r.Type == "meta" && !strings.HasPrefix(r.Meta.Version, "ATIF-v2."),
			r.Type == "" && r.SchemaVersion != "" && !strings.HasPrefix(r.SchemaVersion, "ATIF-v1."):
			return errVersion
		case r.Type == "":
			readTrajectory(src, &r.trajectoryV1, false)
		case r.Type == "meta" && r.Meta.Type == "trajectories":
			// Ids are unique only within a document. The shards of a stream of events are one.
			doc.finish()
			doc = newDocument(src)
		default:
			doc.add(r.SessionID, r.TrajectoryID, &r.lineV2)
		}
	}
	doc.finish()
	return nil
}
