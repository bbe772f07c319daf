package agent

import (
	"context"
	"io"
	"os/exec"
)

// Pipe runs the command from one stream to another, until it exits or ctx ends. Its standard error is discarded.
func (a *Agent) Pipe(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	cmd := shell(ctx, a.Command)
	cmd.Stdin, cmd.Stdout, cmd.WaitDelay = stdin, stdout, stopGrace
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = cmd.Wait() // the state below tells the same, without the errors of having been stopped
	killGroup(cmd)
	if !cmd.ProcessState.Success() {
		return &exec.ExitError{ProcessState: cmd.ProcessState}
	}
	return nil
}
