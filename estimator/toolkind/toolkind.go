// Package toolkind says what a tool call did, from its name and arguments: the
// kind of its result, and the file that it read or edited.
//
// The log readers use it, so a host that uses it too shows a policy in
// production what the policy saw in replay. It links only the standard library.
package toolkind

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
)

// Call is what is known of one tool call.
type Call struct {
	Kind estimator.Kind
	// File is the single file that the call read or edited. It is empty if there is none, or several.
	File string
	// ArgumentBytes is the length of the values of the arguments.
	ArgumentBytes int
}

// Of describes a call. The arguments are decoded JSON, or JSON or free text as a string or as bytes.
func Of(name string, arguments any) Call {
	arguments = decoded(arguments)
	fields, _ := arguments.(map[string]any)
	c := Call{Kind: kindOfName(name), ArgumentBytes: valueBytes(arguments)}
	switch c.Kind {
	case estimator.KindShell:
		c.Kind, c.File = ofCommand(commandIn(arguments))
	case estimator.KindRead:
		c.File = firstString(fields, fileKeys)
	case estimator.KindEdit:
		// One editor tool both shows and changes files.
		if fields["command"] == "view" {
			c.Kind = estimator.KindRead
		}
		c.File = firstString(fields, fileKeys)
		if c.File == "" {
			c.File = patchedFile(patchIn(arguments))
		}
	}
	if c.File != "" {
		c.File = inFolder(firstString(fields, folderKeys), c.File)
	}
	return c
}

// The names that agents give to arguments.
var (
	fileKeys    = []string{"file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "filename", "file"}
	folderKeys  = []string{"workdir", "cwd", "dir_path", "directory"}
	commandKeys = []string{"command", "cmd"}
	patchKeys   = []string{"input", "patch", "patchText"}
)

// kinds is keyed by a tool's name in lower case, with no marks.
var kinds = func() map[string]estimator.Kind {
	byName := map[string]estimator.Kind{}
	for kind, names := range map[estimator.Kind]string{
		estimator.KindRead: "read readfile readmanyfiles readtextfile view viewfile viewimage openfile notebookread cat",
		estimator.KindSearch: "grep glob ls find list listdir listdirectory listfiles search searchfiles searchfilecontent " +
			"grepsearch grepfiles filesearch codesearch codebasesearch rg",
		estimator.KindEdit: "edit multiedit write writefile writetofile editfile createfile replace replaceinfile strreplace " +
			"applypatch patch notebookedit strreplaceeditor strreplacebasededittool fileeditor",
		estimator.KindShell: "bash shell sh powershell exec execcommand shellcommand localshell runshellcommand runcommand " +
			"executebash executecommand runterminalcmd terminal writestdin bashoutput killshell killbash",
		estimator.KindWeb:   "webfetch websearch googlewebsearch fetch fetchurl browser browse",
		estimator.KindAgent: "task agent subagent delegate spawnagent waitagent sendinput closeagent taskoutput invokeagent",
		estimator.KindPlan: "todowrite todoread todo writetodos updateplan enterplanmode exitplanmode " +
			"taskcreate taskupdate tasklist taskget tasktracker",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = kind
		}
	}
	return byName
}()

func kindOfName(name string) estimator.Kind {
	// Some APIs put a namespace before the name, as in "functions.shell".
	name = name[strings.LastIndexByte(name, '.')+1:]
	key := strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
	if kind, ok := kinds[key]; ok {
		return kind
	}
	return estimator.KindOther
}

func decoded(arguments any) any {
	var text string
	switch v := arguments.(type) {
	case string:
		text = v
	case []byte:
		text = string(v)
	case json.RawMessage:
		text = string(v)
	default:
		return arguments
	}
	var fields map[string]any
	if strings.HasPrefix(strings.TrimSpace(text), "{") && json.Unmarshal([]byte(text), &fields) == nil {
		return fields
	}
	return text
}

// valueBytes adds up the strings in a value. Numbers and flags are too small to clip.
func valueBytes(value any) int {
	total := 0
	switch v := value.(type) {
	case string:
		total = len(v)
	case []any:
		for _, item := range v {
			total += valueBytes(item)
		}
	case map[string]any:
		for _, item := range v {
			total += valueBytes(item)
		}
	}
	return total
}

func firstString(fields map[string]any, keys []string) string {
	for _, key := range keys {
		if text, _ := fields[key].(string); text != "" {
			return text
		}
	}
	return ""
}

func patchIn(arguments any) string {
	if fields, ok := arguments.(map[string]any); ok {
		return firstString(fields, patchKeys)
	}
	text, _ := arguments.(string)
	return text
}

// patchedFile is the one file that a patch in the format of apply_patch changes, if it changes just one.
func patchedFile(patch string) string {
	only := ""
	for line := range strings.Lines(patch) {
		if !strings.HasPrefix(line, "*** ") {
			continue
		}
		_, file, found := strings.Cut(line, " File: ")
		if !found {
			continue
		}
		file = strings.TrimSpace(file)
		if only != "" && only != file {
			return ""
		}
		only = file
	}
	return only
}

// inFolder spells a file's path one way, whatever system it is from.
func inFolder(folder, file string) string {
	file = strings.ReplaceAll(file, `\`, "/")
	if isAbsolute := file[0] == '/' || file[0] == '~' || len(file) > 1 && file[1] == ':'; isAbsolute || folder == "" {
		return path.Clean(file)
	}
	return path.Join(strings.ReplaceAll(folder, `\`, "/"), file)
}

// Files finds the earlier result for the same file. The zero value is ready to use.
type Files struct {
	// Folder is the agent's working directory, if known. With it, a relative path and an absolute one match.
	Folder string
	latest map[string]int
}

// SameFile notes that the message at an index is a result for a file, and
// returns its [estimator.Measure.SameFile]. Call it for results in order.
func (f *Files) SameFile(index int, file string) int {
	if file == "" {
		return 0
	}
	if f.latest == nil {
		f.latest = map[string]int{}
	}
	file = inFolder(f.Folder, file)
	earlier, found := f.latest[file]
	f.latest[file] = index
	if !found || earlier > index {
		return 0
	}
	return index - earlier
}
