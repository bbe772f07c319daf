package fastjson

import (
	"encoding/json"
	"io"
)

// In WebAssembly the size of the program counts for more, and it reads no logs. So these two are the standard library's.

// Unmarshal decodes data into a value.
func Unmarshal(data []byte, value any) error { return json.Unmarshal(data, value) }

// NewEncoder returns an encoder.
func NewEncoder(w io.Writer) *json.Encoder { return json.NewEncoder(w) }
