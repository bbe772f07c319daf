package httpapi

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/jsonscan"
	"github.com/ctxbench/ctxbench/internal/provider"
)

const (
	// decodedAtOnce is how many bodies of the largest size are decoded at one time. Further requests wait.
	decodedAtOnce = 4
	// uploadsAtOnce is how many of them may be in memory, whole or in part. Further uploads are turned away.
	uploadsAtOnce = 32
	// freeBytes of each upload are never turned away. It is room for a prompt of 200,000 tokens.
	freeBytes = 1 << 20
)

// bodyReader bounds the memory of request bodies. An upload counts only the bytes that have arrived, and
// it takes its turn to be decoded only once it is complete. So an upload that stalls holds up no other.
type bodyReader struct {
	limit    int64
	uploaded atomic.Int64
	decoding *semaphore.Weighted
}

func newBodyReader(limit int64) *bodyReader {
	return &bodyReader{limit: limit, decoding: semaphore.NewWeighted(decodedAtOnce * limit)}
}

// read decodes a request's body, and gives it to use.
func (b *bodyReader) read(w http.ResponseWriter, r *http.Request, use func(body object) *provider.Failure) *provider.Failure {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return provider.Fail(http.StatusUnsupportedMediaType, "the request body is compressed: send plain JSON")
	}
	if r.ContentLength > b.limit {
		return b.tooLarge()
	}
	upload := &upload{bodyReader: b, body: http.MaxBytesReader(w, r.Body, b.limit)}
	defer upload.release()
	data := bytes.NewBuffer(make([]byte, 0, min(max(0, r.ContentLength), freeBytes)+bytes.MinRead))
	_, err := data.ReadFrom(upload)
	switch _, over := errors.AsType[*http.MaxBytesError](err); {
	case over:
		return b.tooLarge()
	case errors.Is(err, errBusy):
		return provider.Fail(http.StatusServiceUnavailable, "%v", err)
	case err != nil:
		return provider.Invalid("the request body was cut short")
	}

	if b.decoding.Acquire(r.Context(), upload.read) != nil {
		return canceled()
	}
	defer b.decoding.Release(upload.read)
	body, f := Decode(data.Bytes())
	if f != nil {
		return f
	}
	if f := use(body); f != nil {
		return f
	}
	if r.Context().Err() != nil { // the counts are then short
		return canceled()
	}
	return nil
}

func (b *bodyReader) tooLarge() *provider.Failure {
	return provider.Fail(http.StatusRequestEntityTooLarge, "the request body is over the limit of %d bytes", b.limit)
}

var errBusy = errors.New("too many large uploads are under way: try again")

// upload counts a body's bytes as they arrive.
type upload struct {
	*bodyReader
	body io.Reader
	read int64
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	u.read += int64(n)
	if u.uploaded.Add(int64(n)) > uploadsAtOnce*u.limit && u.read > freeBytes {
		return n, errBusy
	}
	return n, err
}

func (u *upload) release() { u.uploaded.Add(-u.read) }

// A decoded value takes many times the memory of its JSON, so the body limit alone is no bound.
const (
	maxDepth  = 200
	maxValues = 2_000_000
)

// object is a JSON object, of a request or of a response.
type object = content.Object

// Decode reads a body. Its errors say where, and quote nothing.
func Decode(data []byte) (content.Object, *provider.Failure) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	switch depth, values := jsonscan.Size(data); {
	case depth > maxDepth:
		return nil, provider.Invalid("the request body is nested more than %d levels deep", maxDepth)
	case values > maxValues:
		return nil, provider.Invalid("the request body has more than %d JSON values", maxValues)
	}
	var body any
	if err := fastjson.Unmarshal(data, &body); err != nil {
		if syntax, ok := errors.AsType[*fastjson.SyntaxError](err); ok {
			return nil, provider.Invalid("the request body is not valid JSON, near byte %d", syntax.Offset)
		}
		return nil, provider.Invalid("the request body is not valid JSON")
	}
	if content.AsObject(body) == nil {
		return nil, provider.Invalid("the request body must be a JSON object")
	}
	return content.AsObject(body), nil
}

// maxCount leaves room to add two counts on any platform.
const maxCount = math.MaxInt32 / 2

// wholeNumber reads a member that must be one, from least up. It is 0 if the member is absent or null.
func wholeNumber(o object, key string, least int) (int, *provider.Failure) {
	if o[key] == nil {
		return 0, nil
	}
	n, isNumber := o[key].(float64)
	if !isNumber || n < float64(least) || n > maxCount || n != math.Trunc(n) {
		return 0, provider.Invalid("%s: must be a whole number from %d to %d", key, least, maxCount)
	}
	return int(n), nil
}

func canceled() *provider.Failure {
	return provider.Fail(http.StatusRequestTimeout, "the request was canceled")
}
