package transcript

import (
	"context"
	"errors"
	"fmt"

	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/skips"
)

// CheckText returns an error unless [Input.Text] can be asked for every session.
func (in *Input) CheckText() error {
	for _, s := range in.Sessions {
		if err := in.checkText(s); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) checkText(s *Session) error {
	switch {
	case in.texts == nil:
		return errors.New("the logs were read without Options.IndexText")
	case in.texts[s] == nil:
		return fmt.Errorf("%s holds no text, as no trace or export of usage does: name the agent's own logs", skips.Printable(s.File))
	}
	return nil
}

// Text reads the logs of one of the sessions again, and returns the text of its messages. It needs Options.IndexText.
// Sessions of one file are read together, 128 MB at a time, and no other text is kept. It is safe for concurrent use.
func (in *Input) Text(ctx context.Context, s *Session) (*logtext.Session, error) {
	if err := in.checkText(s); err != nil {
		return nil, err
	}
	return in.texts[s].Read(ctx)
}
