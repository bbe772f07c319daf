package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ctxbench/ctxbench/internal/yamlkeys"
)

// require makes a flag necessary. The error without it says what the flag is for, which cobra's own does not.
func (v *verb) require(name string) {
	v.PreRunE = func(*cobra.Command, []string) error {
		flag := v.Flags().Lookup(name)
		if flag.Changed {
			return nil
		}
		value, usage := pflag.UnquoteUsage(flag)
		return fmt.Errorf("%s needs --%s %s, to %s", v.Name(), name, value, usage)
	}
}

// mostTypos is how many letters of a flag may be wrong for it to be suggested.
const mostTypos = 2

// flagError adds to the error of an unknown flag the one that was probably meant.
func flagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	refused := "--" + name
	if letters := unknown.GetSpecifiedShortnames(); letters != "" { // as in -policy
		name, refused = letters, "-"+name
	}
	var known []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, f.Name) })
	advice := fmt.Sprintf("see `%s --help`", cmd.CommandPath())
	switch nearest := yamlkeys.Nearest(name, known); {
	case name == "model" && slices.Contains(known, "route"):
		advice = "name a model with --route"
	case len(name) > mostTypos && levenshtein.ComputeDistance(name, nearest) <= mostTypos:
		advice = "did you mean --" + nearest + "?"
	}
	return fmt.Errorf("unknown flag: %s takes no %s; %s", cmd.Name(), refused, advice)
}
