//go:build !wasm

// Package fastjson decodes JSON several times faster than encoding/json, for logs and for the bodies of requests.
//
// It is the only importer of the library that does this, which relies on unsafe and should be replaceable
// in one place. A lint rule forbids any other import. Where speed does not matter, use encoding/json.
// The adapters must keep the bytes that they do not change, so they use gjson and sjson instead.
package fastjson

import (
	"io"

	json "github.com/goccy/go-json"
)

// RawMessage is a value that has not been decoded yet.
type RawMessage = json.RawMessage

// SyntaxError says where data stops being JSON.
type SyntaxError = json.SyntaxError

// UnmarshalTypeError names a field whose value has the wrong type.
type UnmarshalTypeError = json.UnmarshalTypeError

// Unmarshal decodes data into a value, as encoding/json does.
func Unmarshal(data []byte, value any) error { return json.Unmarshal(data, value) }

var noCopy = []json.DecodeOptionFunc{json.DecodeNoCopyString()}

// UnmarshalBorrowing is Unmarshal, but the strings of the value may point into data, which must then stay as it is.
func UnmarshalBorrowing(data []byte, value any) error {
	return json.UnmarshalWithOption(data, value, noCopy...)
}

// Valid reports whether data is one JSON value.
func Valid(data []byte) bool { return json.Valid(data) }

// NewEncoder returns an encoder like that of encoding/json.
func NewEncoder(w io.Writer) *json.Encoder { return json.NewEncoder(w) }
