//go:build js && wasm

package main

import (
	"fmt"
	"io"
	"net/http"
	"syscall/js"
)

// export makes a function that JavaScript calls with an id, an argument and a callback for the outcome.
// It runs in a goroutine, since a js.Func must not block.
func export(f func(id int, argument js.Value) (any, error)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		done := args[2]
		go func() {
			defer func() { // one conversation's fault must not end the others
				if fault := recover(); fault != nil {
					done.Invoke(nil, failureOf(fmt.Errorf("a bug in ctxbench: %v", fault)))
				}
			}()
			if value, err := f(args[0].Int(), args[1]); err != nil {
				done.Invoke(nil, failureOf(err))
			} else {
				done.Invoke(value)
			}
		}()
		return nil
	})
}

// thrownError is what a promise was rejected with. It goes back to JavaScript as the same value.
type thrownError struct{ value js.Value }

func (e *thrownError) Error() string { return js.Global().Call("String", e.value).String() }

// await blocks until a promise has settled.
func await(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	resolve := js.FuncOf(func(_ js.Value, args []js.Value) any {
		value = args[0]
		close(settled)
		return nil
	})
	defer resolve.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = &thrownError{args[0]}
		close(settled)
		return nil
	})
	defer reject.Release()
	promise.Call("then", resolve, reject)
	<-settled
	return value, err
}

// reader reads the chunks that an object's read method promises, until one is undefined.
type reader struct {
	source js.Value
	close  func()
	// chunk is what is left of the last one.
	chunk js.Value
}

func (r *reader) Read(p []byte) (int, error) {
	for r.chunk.IsUndefined() || r.chunk.Length() == 0 {
		var err error
		if r.chunk, err = await(r.source.Call("read")); err != nil {
			return 0, err
		}
		if r.chunk.IsUndefined() {
			return 0, io.EOF
		}
	}
	n := js.CopyBytesToGo(p, r.chunk)
	r.chunk = r.chunk.Call("subarray", n)
	return n, nil
}

func (r *reader) Close() error {
	if r.close != nil {
		r.close()
	}
	return nil
}

// writer passes bytes to a function.
type writer struct{ write js.Value }

func (w writer) Write(p []byte) (int, error) {
	w.write.Invoke(bytesToJS(p))
	return len(p), nil
}

func bytesToJS(data []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

func headerFromJS(pairs js.Value) http.Header {
	header := http.Header{}
	for i := range pairs.Length() {
		pair := pairs.Index(i)
		header.Add(pair.Index(0).String(), pair.Index(1).String())
	}
	return header
}

func headerToJS(header http.Header) []any {
	pairs := []any{}
	for name, values := range header {
		for _, value := range values {
			pairs = append(pairs, []any{name, value})
		}
	}
	return pairs
}
