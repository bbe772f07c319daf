package index

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// codec writes values as bytes, or reads them back. One method does both for each type, so the two cannot disagree.
//
// Only the build that wrote some bytes reads them, and only after their checksum. So there are no versions, and no errors.
// It is written by hand because encoding/gob takes several times as long, on one core.
type codec struct {
	reading bool
	// data is all that has been written or is to be read, and at is how far it has been read.
	data []byte
	at   int
	// lastText spares a copy of each string that is the same as the one before, as the models of calls are.
	lastText string
}

var writers = sync.Pool{New: func() any { return &codec{} }}

func encodeResult(r *build.Result) []byte {
	c := writers.Get().(*codec)
	defer writers.Put(c)
	c.data = c.data[:0]
	c.result(r)
	return bytes.Clone(c.data)
}

func decodeResult(data []byte) *build.Result {
	r := &build.Result{}
	(&codec{reading: true, data: data}).result(r)
	return r
}

func (c *codec) group(g *group) {
	c.flags(&g.plain, &g.counted)
	numberList(c, &g.links)
	list(c, &g.logs, func(c *codec, l *log) {
		c.stamped(&l.file)
		c.stamped(&l.journal)
		c.bytes(&l.result)
	})
}

func (c *codec) stamped(f *build.Stamped) {
	text(c, &f.Path)
	numbers(c, &f.Stamp.Size, &f.Stamp.Modified, &f.Stamp.Changed)
	numbers(c, &f.Stamp.Inode)
}

func (c *codec) result(r *build.Result) {
	list(c, &r.Sessions, func(c *codec, s **session.Session) {
		if c.reading {
			*s = &session.Session{}
		}
		c.session(*s)
	})
	list(c, &r.Skips, func(c *codec, s *session.Skip) {
		text(c, &s.File, &s.Reason)
		text(c, &s.Kind)
		numbers(c, &s.Line)
	})
	mapping(c, &r.Unknown, numbers)
	numbers(c, &r.Counts)
}

func (c *codec) session(s *session.Session) {
	text(c, &s.ID, &s.FormerID, &s.Format, &s.AgentVersion, &s.File, &s.Project)
	mapping(c, &s.PrivateModels, text)
	mapping(c, &s.ModelTags, text)
	c.time(&s.Start)
	numbers(c, &s.Window)
	has, traits := &s.Has, &s.Traits
	c.flags(&s.Subagent, &has.Usage, &has.Cache, &has.Times, &has.Text, &has.Tokens, &has.Needs, &has.Edits, &has.Triggers)
	c.flags(&traits.SummaryKeepsUsers, &traits.SummaryKeepsNoTail, &traits.InstructionsInFirstMessage, &traits.UsageOptional)
	c.message(&s.Prefix)
	list(c, &s.Messages, (*codec).message)
	list(c, &s.Calls, (*codec).call)
	list(c, &s.Compactions, (*codec).compaction)
	list(c, &s.Side, (*codec).side)
}

func (c *codec) message(m *session.Message) {
	numbers(c, &m.Role)
	numbers(c, &m.Kind)
	numbers(c, &m.Bytes, &m.NonASCII, &m.Images, &m.Tokens, &m.RefersBack, &m.SameFile, &m.ArgumentBytes, &m.ThinkingBytes, &m.Size, &m.Reasoning)
	c.flags(&m.Standing, &m.Configures, &m.Error)
	text(c, &m.Tool)
}

func (c *codec) call(call *session.Call) {
	numbers(c, &call.Messages, &call.Shrink)
	numbers(c, &call.At)
	c.flags(&call.Replied, &call.DropsReasoning)
	text(c, &call.Model, &call.MissReason)
	c.usage(&call.Usage)
	list(c, &call.Needs, numberList)
	list(c, &call.Edits, numberList)
}

func (c *codec) compaction(m *session.Compaction) {
	numbers(c, &m.Call, &m.TriggerTokens, &m.SummaryTokens, &m.KeptFrom)
	numbers(c, &m.Duration)
	c.flags(&m.Manual, &m.Automatic)
	text(c, &m.Kind)
	text(c, &m.Model)
	c.usage(&m.Summarizer)
}

func (c *codec) side(s *session.SideCall) {
	numbers(c, &s.Call, &s.Searches)
	numbers(c, &s.At)
	text(c, &s.Kind)
	text(c, &s.Model)
	c.usage(&s.Usage)
}

func (c *codec) usage(u *session.Usage) {
	numbers(c, &u.Prompt, &u.CacheRead, &u.CacheWrite, &u.CacheWriteLong, &u.Output)
	for _, usd := range []*float64{&u.InputUSD, &u.CostUSD} {
		*usd = math.Float64frombits(c.number(math.Float64bits(*usd)))
	}
	text(c, &u.Service)
}

func (c *codec) time(t *time.Time) {
	*t = time.Unix(int64(c.number(uint64(t.Unix()))), int64(c.number(uint64(t.Nanosecond())))).UTC()
}

// number writes n and returns it, or returns the next number that it reads.
func (c *codec) number(n uint64) uint64 {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, n)
		return n
	}
	n, size := binary.Uvarint(c.data[c.at:])
	c.at += size
	return n
}

// next reads some bytes, and makes no copy.
func (c *codec) next(size uint64) []byte {
	start := c.at
	c.at += int(size)
	return c.data[start:c.at]
}

type integer interface {
	~uint8 | ~int | ~int32 | ~int64 | ~uint64
}

func numbers[T integer](c *codec, values ...*T) {
	for _, v := range values {
		// Most numbers take one byte, and are worth a way of their own.
		switch n := uint64(*v); {
		case c.reading && c.data[c.at] < 0x80:
			*v = T(c.data[c.at])
			c.at++
		case !c.reading && n < 0x80:
			c.data = append(c.data, byte(n))
		default:
			*v = T(c.number(n))
		}
	}
}

func (c *codec) flags(values ...*bool) {
	var bits uint64
	for i, v := range values {
		if *v {
			bits |= 1 << i
		}
	}
	bits = c.number(bits)
	for i, v := range values {
		*v = bits&(1<<i) != 0
	}
}

func (c *codec) bytes(value *[]byte) {
	size := c.number(uint64(len(*value)))
	if c.reading {
		*value = c.next(size)
	} else {
		c.data = append(c.data, *value...)
	}
}

func text[T ~string](c *codec, values ...*T) {
	for _, v := range values {
		size := c.number(uint64(len(*v)))
		if !c.reading {
			c.data = append(c.data, *v...)
		} else if size > 0 {
			if data := c.next(size); string(data) != c.lastText {
				c.lastText = string(data)
			}
			*v = T(c.lastText)
		}
	}
}

// length writes or reads the length of a list, and makes room for one that is read.
func length[T any](c *codec, items *[]T) {
	if n := c.number(uint64(len(*items))); c.reading && n > 0 {
		*items = make([]T, n)
		// New memory that is read before it is written takes two page faults, which more than doubles the time to load an index.
		clear(*items)
	}
}

func list[T any](c *codec, items *[]T, visit func(*codec, *T)) {
	length(c, items)
	for i := range *items {
		visit(c, &(*items)[i])
	}
}

func numberList[T integer](c *codec, items *[]T) {
	length(c, items)
	for i, n := range *items {
		(*items)[i] = T(c.number(uint64(n)))
	}
}

func mapping[V any](c *codec, m *map[string]V, visit func(*codec, ...*V)) {
	keys := slices.Sorted(maps.Keys(*m))
	list(c, &keys, func(c *codec, key *string) {
		value := (*m)[*key]
		text(c, key)
		visit(c, &value)
		if *m == nil {
			*m = map[string]V{}
		}
		(*m)[*key] = value
	})
}
