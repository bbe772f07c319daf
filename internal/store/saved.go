package store

import (
	"fmt"
	"io"
)

// ReadSaved reads JSON that ctxbench saved into v. Errors call it by its kind, such as "profile".
// schema points at the version within v, which may be at most newest. complete tells v from JSON of another kind.
func ReadSaved(r io.Reader, v any, kind string, schema *int, newest int, complete func() bool) error {
	switch err := DecodeJSON(r, v); {
	case *schema > newest:
		return fmt.Errorf("the %s has schema %d, and this release reads up to %d: upgrade ctxbench", kind, *schema, newest)
	case err != nil:
		return fmt.Errorf("not a saved %s: %w", kind, err)
	case *schema <= 0 || !complete():
		return fmt.Errorf("not a saved %s: it has no schema or no figures", kind)
	}
	return nil
}
