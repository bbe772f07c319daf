package opencode

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Files reads the folder "storage" of the releases before the database, which has a file for each session, message and part.
var Files = &build.Format{
	Name:   Format.Name,
	Detect: detectFile,
	Owns:   detectFile,
	Read:   readFile,
	Join:   joinFiles,
}

func detectFile(s input.Shape) bool {
	return s.Has("id", "sessionID", "role", "time") || s.Has("id", "sessionID", "messageID", "type") || s.Has("id", "projectID", "directory", "time")
}

// storedFile has one of a session, a message and a part. A reply spans files, so its text is measured only when they are joined.
type storedFile struct {
	ID        string `json:"id"`
	SessionID string `json:"sessionID"`
	MessageID string `json:"messageID"`

	src     *build.Source
	session *sessionInfo
	message *infoV1
	part    *partV1
}

func readFile(src *build.Source) error {
	for data := range input.Records[fastjson.RawMessage](src.File) {
		f := &storedFile{src: src}
		err := fastjson.Unmarshal(*data, f)
		switch {
		case f.MessageID != "":
			err = cmp.Or(err, fastjson.Unmarshal(*data, &f.part))
		case f.SessionID != "":
			err = cmp.Or(err, fastjson.Unmarshal(*data, &f.message))
		default:
			f.SessionID = f.ID
			err = cmp.Or(err, fastjson.Unmarshal(*data, &f.session))
		}
		if err != nil {
			src.Bad("a field has a value of the wrong type")
		}
		src.Hold(f)
		src.Link(f.SessionID)
	}
	return nil
}

func joinFiles(sources []*build.Source) {
	for _, files := range build.GroupBy(build.HeldBy[*storedFile](sources), func(f *storedFile) string { return f.SessionID }) {
		// Ids rise with time. A folder that is there twice has each of them twice.
		slices.SortStableFunc(files, func(a, b *storedFile) int { return cmp.Compare(a.ID, b.ID) })
		files = slices.CompactFunc(files, func(a, b *storedFile) bool { return a.ID == b.ID })
		c := conversation{Info: sessionInfo{ID: files[0].SessionID}}
		src := files[0].src
		parts := map[string][]partV1{}
		for _, f := range files {
			if f.part != nil {
				parts[f.MessageID] = append(parts[f.MessageID], *f.part)
			}
		}
		for _, f := range files {
			if f.session != nil {
				c.Info, src = *f.session, f.src
			}
			if f.message != nil {
				c.Messages = append(c.Messages, message{messageV1: messageV1{Info: *f.message, Parts: parts[f.ID]}})
			}
		}
		// The time within an id wraps around every two years or so.
		slices.SortStableFunc(c.Messages, func(a, b message) int { return cmp.Compare(a.Info.Time.Created, b.Info.Time.Created) })
		c.add(src)
	}
}
