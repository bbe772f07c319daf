package toolkind

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ctxbench/ctxbench/estimator"
)

// Subject names what a call was about: its file, or else its program, as in "go test". It is empty if there is neither.
// It leaves out a command's arguments, which may hold secrets.
func Subject(name string, arguments any) string {
	if file := Of(name, arguments).File; file != "" || kindOfName(name) != estimator.KindShell {
		return file
	}
	for rest := commandIn(decoded(arguments)); rest != ""; {
		var words []string
		words, rest = firstCommand(strings.TrimLeft(rest, "&;\n"))
		for len(words) > 0 && strings.Contains(words[0], "=") { // a variable for this command
			words = words[1:]
		}
		switch {
		case len(words) > 0 && !slices.Contains(preparations, words[0]):
			return programOf(words)
		case !strings.HasPrefix(rest, "&&") && !strings.HasPrefix(rest, ";") && !strings.HasPrefix(rest, "\n"):
			return ""
		}
	}
	return ""
}

var (
	// preparations only set the stage for the command that follows them.
	preparations = strings.Fields("cd export set source .")
	// withSubcommands are the programs whose first argument says what they do.
	withSubcommands = strings.Fields("git go npm npx pnpm yarn bun deno cargo docker kubectl gh make just uv pip dotnet mvn gradle terraform mise")
	// scriptWords open a script of Codex's that runs several tools, and are no programs.
	scriptWords = strings.Fields("const let var await")
	plainWord   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][\w.:+-]{0,39}$`) })
)

func programOf(words []string) string {
	program := path.Base(words[0])
	switch {
	case !plainWord().MatchString(program) || slices.Contains(scriptWords, program):
		return ""
	case len(words) > 1 && slices.Contains(withSubcommands, program) && plainWord().MatchString(words[1]):
		return program + " " + words[1]
	}
	return program
}

// Path spells a file, which must not be empty, in the one way by which results are matched.
func (f *Files) Path(file string) string { return inFolder(f.Folder, file) }
