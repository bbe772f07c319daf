package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ctxbench/ctxbench/internal/shell"
)

// commandLine is the command that reproduces a result. It leaves out what only
// says where output goes, and the name of anyone's home folder.
func commandLine(cmd *cobra.Command, paths []string) string {
	words := strings.Fields(cmd.CommandPath())
	for _, path := range paths {
		words = append(words, withoutFolder(path))
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if slices.Contains([]string{"format", "out", "baseline", "update"}, f.Name) {
			return
		}
		for _, value := range typedValues(f) {
			if f.Value.Type() == "bool" {
				words = append(words, "--"+f.Name+"="+value)
			} else {
				words = append(words, "--"+f.Name, value)
			}
		}
	})
	return strings.Join(words, " ")
}

// withoutFolder is a path as a result may hold it. The names of folders tell of users and their projects.
func withoutFolder(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "FOLDER"
	}
	return shell.Word(filepath.Base(path))
}

// typedValues are a flag's values as a shell takes them, one for each time that it is given.
func typedValues(f *pflag.Flag) []string {
	var values []string
	switch value := f.Value.(type) {
	case *countsFlag:
		for _, n := range *value {
			values = append(values, strconv.Itoa(n))
		}
		return []string{shell.Word(strings.Join(values, "|"))}
	case *proxyFlags:
		for _, item := range value.commands {
			name, _, _ := strings.Cut(item, "=")
			values = append(values, shell.Word(name+"=COMMAND"))
		}
		return values
	case pathFlag:
		return []string{withoutFolder(value.String())}
	case pflag.SliceValue:
		for _, item := range value.GetSlice() {
			if name, _, ok := strings.Cut(item, "="); ok && f.Name == "agent" {
				item = name + "=COMMAND" // it may hold paths and secrets
			}
			values = append(values, shell.Word(item))
		}
		return values
	}
	return []string{shell.Word(f.Value.String())}
}
