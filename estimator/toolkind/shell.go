package toolkind

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
)

// commandIn finds the command line in the arguments of a shell tool.
func commandIn(arguments any) string {
	fields, ok := arguments.(map[string]any)
	if !ok {
		text, _ := arguments.(string)
		return commandInScript(text)
	}
	list, ok := fields["command"].([]any)
	if !ok {
		return firstString(fields, commandKeys)
	}
	var words []string
	for _, word := range list {
		text, _ := word.(string)
		words = append(words, text)
	}
	// ["bash", "-lc", LINE] runs LINE.
	if len(words) == 3 && strings.HasPrefix(words[1], "-") && strings.HasSuffix(words[1], "c") {
		return words[2]
	}
	return strings.Join(words, " ")
}

// commandInScript finds the command in a script that runs just one tool, as Codex writes them. Any other text is the command itself.
func commandInScript(text string) string {
	if strings.Count(text, "await tools.") != 1 {
		return text
	}
	_, call, _ := strings.Cut(text, "await tools.")
	if strings.HasPrefix(call, "apply_patch(") {
		return "apply_patch\n" + strings.ReplaceAll(text, `\n`, "\n")
	}
	_, value, _ := strings.Cut(call, "cmd")
	quoted, err := strconv.QuotedPrefix(strings.TrimLeft(strings.TrimPrefix(value, `"`), ": "))
	if err != nil {
		return text
	}
	command, _ := strconv.Unquote(quoted) // it was just found to be quoted
	return command
}

// ofCommand goes by the first program of a command line, after any change of
// folder: what follows it in a pipeline only filters its output.
func ofCommand(line string) (kind estimator.Kind, file string) {
	folder := ""
	words, rest := firstCommand(line)
	for len(words) == 2 && words[0] == "cd" && words[1] != "" && rest != "" {
		folder = inFolder(folder, words[1])
		words, rest = firstCommand(strings.TrimLeft(rest, "&;\n"))
	}
	if len(words) == 0 {
		return estimator.KindShell, ""
	}
	program, arguments := path.Base(words[0]), words[1:]
	switch program {
	case "apply_patch":
		kind, file = estimator.KindEdit, patchedFile(line)
	case "cat", "head", "tail", "nl", "bat", "less", "sed", "Get-Content":
		kind, file = ofPrinter(program, arguments, rest)
	case "rg", "grep", "egrep", "ag", "find", "fd", "ls", "tree", "Get-ChildItem", "Select-String":
		kind = estimator.KindSearch
	case "git":
		kind = estimator.KindShell
		if len(arguments) > 0 && (arguments[0] == "grep" || arguments[0] == "ls-files") {
			kind = estimator.KindSearch
		}
	default:
		kind = estimator.KindShell
	}
	if file != "" {
		file = inFolder(folder, file)
	}
	return kind, file
}

// ofPrinter describes a program that prints files, unless it is made to write one.
func ofPrinter(program string, arguments []string, rest string) (estimator.Kind, string) {
	if target, redirected := strings.CutPrefix(rest, ">"); redirected {
		if words, _ := firstCommand(strings.TrimPrefix(target, ">")); len(words) > 0 {
			return estimator.KindEdit, words[0]
		}
	}
	if strings.HasPrefix(rest, "<<") {
		return estimator.KindShell, ""
	}
	kind := estimator.KindRead
	if program == "sed" && slices.ContainsFunc(arguments, func(word string) bool { return strings.HasPrefix(word, "-i") }) {
		kind = estimator.KindEdit
	}
	files := slices.DeleteFunc(arguments, func(word string) bool {
		return strings.HasPrefix(word, "-") || strings.Trim(word, "+0123456789") == ""
	})
	if program == "sed" && len(files) > 0 {
		files = files[1:] // the script
	}
	if len(files) != 1 || strings.ContainsAny(files[0], "*?$") || strings.Contains(rest, "&&") || strings.HasPrefix(rest, ";") {
		return kind, ""
	}
	return kind, files[0]
}

// firstCommand splits off the words before the first operator that is outside quotes.
func firstCommand(line string) (words []string, rest string) {
	word := make([]byte, 0, 128)
	var quote byte
	inWord := false
	endWord := func() {
		if inWord {
			words = append(words, string(word))
		}
		word = word[:0]
		inWord = false
	}
	line = strings.TrimSpace(line)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			quote, inWord = c, true
		case c == ' ' || c == '\t':
			endWord()
		case !inWord && strings.HasPrefix(line[i:], "2>"):
			return words, line[i:]
		case c == '|' || c == '&' || c == ';' || c == '<' || c == '>' || c == '\n':
			endWord()
			return words, line[i:]
		default:
			word = append(word, c)
			inWord = true
		}
	}
	endWord()
	return words, ""
}
