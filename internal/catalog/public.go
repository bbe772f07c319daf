package catalog

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// IsPublic reports whether a model's name says nothing of its user: no account, owner, deployment or folder.
//
// A list of private words can never be whole, so the test is the reverse one. Every word of
// a public name stands in some name of the catalog, and every number is a version, a size or a date.
// A model that is newer than the catalog, such as "claude-opus-9", is therefore public too.
func IsPublic(name string) bool {
	const longest = 120 // half as long again as any name in the table, with its provider
	if len(name) > longest || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "ft:") || foreign.MatchString(name) {
		return false
	}
	return !slices.ContainsFunc(wordPattern.FindAllString(strings.ToLower(name), -1), isPrivateWord)
}

// PublicName returns the most telling name that is public and has the same facts as the given one.
// Where nothing of the name can stay, it is "private", with the family if that matters: "claude-private".
func PublicName(name string) string {
	if IsPublic(name) {
		return name
	}
	elements := strings.Split(strings.TrimSpace(name), "/")
	last := elements[len(elements)-1]
	owners := slices.DeleteFunc(elements[:len(elements)-1], func(owner string) bool { return owner == "" || !IsPublic(owner) })
	candidates := []string{
		"private", "claude-private", "gpt-private", "gemini-private", "deepseek-private",
		"ollama/private", "vllm/private", "llama.cpp/private",
	}
	// What ends a path or an ARN may be an id that only looks like words, such as "k2x9". It stays if it names a model.
	if _, listed := Lookup(name); listed || !strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "arn:") {
		candidates = slices.Insert(candidates, 0, strings.Join(append(owners, last), "/"), last)
	}
	for _, candidate := range candidates {
		if candidate != "" && IsPublic(candidate) && haveSameFacts(candidate, name) {
			return candidate
		}
	}
	return "private"
}

// foreign matches a character that no public name has, and wordPattern a run of letters or of digits.
var (
	foreign     = regexp.MustCompile(`[^-\w.:@ /~[\]<>]`)
	wordPattern = regexp.MustCompile(`[a-z]+|[0-9]+`)
)

func isPrivateWord(word string) bool {
	if isDigit(rune(word[0])) {
		const longestVersion = 4 // as in "2507"
		return len(word) > longestVersion && !isLike(word, "20######")
	}
	return len(word) > 1 && !commonWords()[word] && !tableWords()[word]
}

// otherWords stand in the public names of models that the table does not have, and in the names that logs and ctxbench give.
const otherWords = `private synthetic unknown default model models base chat instruct it text vision exp experimental
	sonnet opus haiku opusplan converse ai moonshot fp bf int awq gptq mlx lmstudio llamacpp phi mixtral devstral
	codellama starcoder distill turbo high medium low xhigh minimal reasoning non review`

// commonWords covers most logs without a pass over the whole table.
var commonWords = sync.OnceValue(func() map[string]bool {
	names := slices.Concat([]string{otherWords}, prefixes, regions, claudeEndings, geminiEndings, routingEndings)
	for _, keys := range []iter.Seq[string]{maps.Keys(made()), maps.Keys(localServers), maps.Keys(hostNames)} {
		names = slices.AppendSeq(names, keys)
	}
	return wordSet(strings.Join(names, " "))
})

// tableWords are those of the table's providers and ids. Its other columns are numbers.
var tableWords = sync.OnceValue(func() map[string]bool {
	_, rows, _ := strings.Cut(generated, "tier_output") // the last word of its heading
	return wordSet(strings.ToLower(rows))
})

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < 'a' || r > 'z' }) {
		set[word] = true
	}
	return set
}
