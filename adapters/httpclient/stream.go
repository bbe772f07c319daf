package httpclient

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/policies"
)

// stream is the body of a streamed response. It passes the events on as they come, and notes what they say.
type stream struct {
	endpoint *endpoint
	body     io.ReadCloser
	lines    *bufio.Reader
	// hideUsage is set when the client did not ask for the chunk that holds usage, and may not expect it.
	hideUsage bool
	// unread holds events that the client has yet to read, and readErr what follows them.
	unread  bytes.Buffer
	readErr error

	// mu guards the rest, since a client may call Close during a Read.
	mu      sync.Mutex
	answer  answer
	failure error
	end     func(policies.Usage, error)
}

// start reads up to the first event with content. It returns the error that came before it, if any.
func (s *stream) start() error {
	for s.readErr == nil {
		switch s.next() {
		case failure:
			return s.failure
		case content:
			return nil
		case preamble, usageOnly:
		}
	}
	return s.cutShort()
}

// next reads one event, which ends at a blank line.
func (s *stream) next() eventKind {
	var event, data []byte
	for s.readErr == nil {
		var line []byte
		line, s.readErr = s.lines.ReadBytes('\n')
		event = append(event, line...)
		if value, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(data, value...)
		} else if len(bytes.TrimSpace(line)) == 0 {
			break
		}
	}
	kind := s.observe(bytes.TrimSpace(data))
	if kind != usageOnly || !s.hideUsage {
		s.unread.Write(event)
	}
	return kind
}

func (s *stream) observe(data []byte) eventKind {
	event := gjson.ParseBytes(data)
	if !event.IsObject() { // a comment, or [DONE]
		return preamble
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	kind := s.endpoint.observe(event, &s.answer)
	if kind == failure {
		s.failure = &policies.ResponseError{Body: data}
	}
	return kind
}

// drain reads to the end, for a request of the policy's own.
func (s *stream) drain() error {
	for s.readErr == nil && s.failure == nil {
		s.next()
	}
	if s.failure != nil || s.answer.stopped {
		return s.failure
	}
	return s.cutShort()
}

// cutShort is the error of a stream that ended before its reply did.
func (s *stream) cutShort() error {
	if errors.Is(s.readErr, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return s.readErr
}

func (s *stream) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 && s.readErr == nil {
		s.next()
	}
	if s.unread.Len() > 0 {
		return s.unread.Read(p)
	}
	s.finish()
	return 0, s.readErr
}

func (s *stream) Close() error {
	s.finish()
	return s.body.Close()
}

// finish tells the conversation what the stream has said.
func (s *stream) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end != nil {
		s.end(s.answer.usage, s.failure)
		s.end = nil
	}
}
