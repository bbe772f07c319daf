package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/config"
	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/listing"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/tune"
)

// This file has the verbs that replay no policy.

func inspectCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "inspect PATH...",
		Short: "List the sessions that were read, and what was skipped",
		Long: `inspect shows how ctxbench reads your logs: each session with its id, format, model and size, and
all that it skipped.`,
		Example: `  ctxbench inspect logs
  ctxbench inspect logs --strict --format json`,
		Args: needsPaths,
	}}
	v.addReading()
	v.addDetail()
	return v.runs(func() error {
		if err := v.read(transcript.Options{}); err != nil {
			return err
		}
		if f := v.format.Format; f != reports.CSV && f != reports.JSON { // the answer itself lists what was skipped
			v.notes = nil
		}
		return listing.WriteInput(v.stdout(), v.format.Format, v.input)
	})
}

func validateCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check how well the simulator matches your logs",
		Long: `validate sends each request again as it was recorded, and compares the simulated cache and cost with
the real ones. It also compares the presets, the token estimators and the modelled cost of a
compaction with your logs.`,
		Example: `  ctxbench validate logs
  ctxbench validate logs --format json`,
		Args: needsPaths,
	}}
	v.addConfig()
	v.addReading()
	v.addDetail()
	return v.runs(func() error {
		if err := v.config.load(); err != nil {
			return err
		}
		if err := v.read(transcript.Options{CountTokens: true}); err != nil {
			return err
		}
		v.priceAsRecorded()
		validation, err := replay.Validate(v.Context(), v.input.Sessions)
		if err != nil {
			return err
		}
		validation.Skipped = v.skipped()
		v.warn(validation.Warnings...)
		return reports.WriteValidation(v.stdout(), v.format.Format, validation)
	})
}

func listCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "list " + strings.Join(listing.Topics, "|"),
		Short: "List the policies and their settings, the models, the formats or the metrics",
		Example: `  ctxbench list policies
  ctxbench list routes --format csv`,
		ValidArgs: listing.Topics,
	}}
	v.addConfig()
	v.addFormat()
	return v.runs(func() error {
		return listing.WriteTopic(v.stdout(), v.format.Format, strings.Join(v.paths, " "), func() (*config.Config, error) {
			err := v.config.load()
			return v.config.Config, err
		})
	})
}

func reportCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "report RESULT",
		Short: "Show a saved result of run, tune or profile again",
		Long: `report needs no logs. RESULT is a result.json, the folder that --out wrote it to, or - for standard
input.`,
		Example: `  ctxbench report report/result.json --out again
  ctxbench report report/result.json --format markdown`,
		Args: cobra.ExactArgs(1),
	}}
	v.addReport("also write a page and its plots to `DIR`")
	return v.runs(func() error {
		data, err := v.readSaved(v.paths[0])
		if err != nil {
			return err
		}
		if tuning, err := tune.ReadResult(bytes.NewReader(data)); err == nil {
			return show(v, tuning, &tuning.Provenance, reports.SaveTuning, reports.WriteTuning)
		}
		if p, err := profile.Read(bytes.NewReader(data)); err == nil {
			return show(v, p, &p.Provenance, reports.SaveProfile, reports.WriteProfile)
		}
		result, err := replay.ReadResult(bytes.NewReader(data))
		if err != nil {
			if !json.Valid(data) {
				err = fmt.Errorf("%w; name a result.json, or the folder that --out wrote", err)
			}
			return fmt.Errorf("%s: %w", v.paths[0], err)
		}
		return show(v, result, &result.Provenance, reports.Save, reports.Write)
	})
}

// readSaved reads a file, the result.json of a folder, or standard input.
func (v *verb) readSaved(path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(v.InOrStdin())
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "result.json")
	}
	return os.ReadFile(path)
}
