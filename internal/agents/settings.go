package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Values are the settings of a policy, by key, as in a spec.
type Values = map[string]string

// Settings is what an agent's users can set, in the keys of its preset. It writes a choice as lines for the agent's
// own file, and reads those lines back as the agent would. Only what was read back is ever replayed.
type Settings struct {
	File string
	// Trigger is the key by which a search sets the trigger: at or ratio.
	Trigger string
	// PerModel is set when the trigger can be set for single models. Otherwise one value holds for all.
	PerModel bool
	// Buffer is set for an agent that compacts so far below the window that it believes in.
	Buffer func(window int) int
	// Tail is set when users can choose how much a compaction keeps.
	Tail bool
	// Upkeep lists the ways to keep the cache, and Extras the other changes that are worth a try.
	Upkeep, Extras []Values

	// bounds is nil if the agent takes any trigger up to its own.
	bounds func(window int) (low, high int)
	write  func(Choice) Block
	read   func(Block, Model) Values
}

// Model is a model as an agent uses it.
type Model struct {
	// Name is the catalog's, and ID is as the logs spell it.
	Name, ID          string
	Window, MaxOutput int
	// Subagent is set where a subagent uses it, and not the main conversation.
	Subagent bool
	// Trigger is the size of prompt at which a Choice has it compact, or 0 to leave that as it is.
	Trigger int
}

// Choice is a setting to write.
type Choice struct {
	// Values are those that the search set. The agent's own hold for the rest.
	Values Values
	// Models get keys of their own, where the agent has such keys.
	Models []Model
}

// Block is what a user pastes.
type Block struct {
	File, Text string
	// Environment is a variable that must be set too, as NAME=value.
	Environment string
	// Notes say what else a user must know to paste it.
	Notes []string
}

// Allows reports whether users can make the agent compact at a size, on a window.
func (s *Settings) Allows(trigger, window int) bool {
	low, high := 1, window
	switch {
	case s.bounds != nil:
		low, high = s.bounds(window)
	case s.Buffer != nil:
		high -= s.Buffer(window)
	}
	return low <= trigger && trigger <= high
}

// Write gives the lines to paste. Their Text is empty if the choice changes nothing.
func (s *Settings) Write(c Choice) Block {
	block := s.write(c)
	block.File = cmp.Or(block.File, s.File)
	if block.Text == "" {
		block.Notes = nil
	}
	return block
}

// Read is what a block sets in the preset, for the calls to one model.
func (s *Settings) Read(b Block, m Model) Values {
	values := s.read(b, m)
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}

// count is a number of a spec or a file, or 0.
func count(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// ifSet is a size that follows from a setting, or "" if the setting is absent.
func ifSet(setting string, size int) string {
	if setting == "" {
		return ""
	}
	return strconv.Itoa(size)
}

// providerOf is the usual id of a model's maker, in pi and OpenCode alike.
func providerOf(m Model) string {
	family, _, _ := strings.Cut(m.ID, "-")
	makers := map[string]string{"claude": "anthropic", "gpt": "openai", "gemini": "google", "deepseek": "deepseek"}
	return cmp.Or(makers[family], "PROVIDER")
}

// providerNote is for lines that name a model's provider, which a session does not keep.
func providerNote(c Choice) []string {
	if len(c.Models) == 0 {
		return nil
	}
	return []string{"If you reach a model through another provider, put that provider's id. A wrong id has no effect."}
}

// object is a JSON object that is built and read by the paths of its members.
type object map[string]any

// set sets a member, unless its value is zero, which stands for the agent's default.
func (o object) set(value any, path ...string) {
	if value == 0 || value == "" || value == json.Number("") {
		return
	}
	for _, key := range path[:len(path)-1] {
		if o[key] == nil {
			o[key] = object{}
		}
		o, _ = o[key].(object)
	}
	o[path[len(path)-1]] = value
}

// text is the object as a file, or "" if it is empty.
func (o object) text() string {
	if len(o) == 0 {
		return ""
	}
	return o.format("") + "\n"
}

// format puts a short inner object on one line, so that a block has a line for each model.
func (o object) format(indent string) string {
	const short = 70
	var members []string
	for _, key := range slices.Sorted(maps.Keys(o)) {
		name, _ := json.Marshal(key) // plain data
		value, _ := json.Marshal(o[key])
		if inner, nested := o[key].(object); nested {
			value = []byte(inner.format(indent + "  "))
		}
		members = append(members, string(name)+": "+string(value))
	}
	if line := strings.Join(members, ", "); indent != "" && len(line) <= short {
		return "{" + line + "}"
	}
	return "{\n  " + indent + strings.Join(members, ",\n  "+indent) + "\n" + indent + "}"
}

// member reads a member of a block of JSON as text, or "" if there is none.
func (b Block) member(path ...string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(b.Text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // a block that is not JSON has no members
	for _, key := range path {
		members, _ := value.(map[string]any)
		value = members[key]
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// line reads the value of a line "key = value" in a block of TOML, or "" if there is none.
func (b Block) line(key string) string {
	for line := range strings.Lines(b.Text) {
		if value, found := strings.CutPrefix(line, key+" = "); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
