package catalog

import (
	"iter"
	"maps"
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
	if len(name) > longest || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "ft:") || strings.ContainsFunc(name, isForeign) {
		return false
	}
	for word := range wordsOf(strings.ToLower(name)) {
		if !isPublicWord(word) {
			return false
		}
	}
	return true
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

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// isForeign reports a character that no public name has.
func isForeign(r rune) bool {
	return !isLetter(r) && !isDigit(r) && !isSeparator(r) && !strings.ContainsRune("/~[]<>", r)
}

// wordsOf yields the runs of letters and the runs of digits.
func wordsOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			belongs := isLetter
			if isDigit(rune(text[0])) {
				belongs = isDigit
			}
			end := strings.IndexFunc(text, func(r rune) bool { return !belongs(r) })
			if end < 0 {
				end = len(text)
			}
			if end > 0 && !yield(text[:end]) {
				return
			}
			text = text[max(end, 1):]
		}
	}
}

func isPublicWord(word string) bool {
	if isDigit(rune(word[0])) {
		const longestVersion = 4 // as in "2507"
		return len(word) <= longestVersion || isLike(word, "20######")
	}
	return len(word) == 1 || commonWords()[word] || tableWords()[word]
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

var tableWords = sync.OnceValue(func() map[string]bool {
	var names strings.Builder
	for _, ofMakers := range []bool{true, false} {
		for id, row := range rows(ofMakers) {
			provider, _, _ := strings.Cut(row, "\t")
			names.WriteString(provider + " " + id + " ")
		}
	}
	return wordSet(strings.ToLower(names.String()))
})

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range wordsOf(text) {
		set[word] = true
	}
	return set
}
