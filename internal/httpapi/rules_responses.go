package httpapi

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/refusal"
)

// afterReasoning ends the id of the item that followed a reasoning item. OpenAI remembers which one did; here its id says so.
const afterReasoning = "_r"

// openAIItemID is the form of the ids that OpenAI gives to the items of a reply.
var openAIItemID = regexp.MustCompile(`^(msg|fc|ctc|ws)_[0-9a-f]+$`)

// checkItems applies OpenAI's rules on items that are sent back with their ids. Items without ids break none of them.
func (r *reader) checkItems(items []object, body object) {
	isReasoning := func(item object) bool { return item.Str("type") == "reasoning" }
	isModels := func(item object) bool { return api.ItemRole(item.Str("role"), item.Str("type")) == estimator.Assistant }
	// Not every reply of OpenAI's has reasoning, and its ids do not tell. A history that has none at all was stripped of it.
	stripped := !r.Rules.NoReasoningItems && body.Child("reasoning").Str("effort") != "none" && !slices.ContainsFunc(items, isReasoning)

	seen := map[string]bool{}
	reasoned := false // whether the reply at hand has had a reasoning item
	for i, item := range items {
		id := item.Str("id")
		reasoned = isReasoning(item) || reasoned && isModels(item)
		switch {
		case id == "" || !isModels(item):
		case seen[id]:
			r.breaks(refusal.RepeatedID, "Duplicate item found with id %.80s. Remove duplicate items from your input and try again.", id)
		case isReasoning(item) && (i+1 == len(items) || !isModels(items[i+1])):
			r.breaks(refusal.DanglingReasoning, "Item '%.80s' of type 'reasoning' was provided without its required following item.", id)
		case isReasoning(item) && body["store"] == false && item.Str("encrypted_content") == "" && r.Rules.OpenAI && r.Refused == nil:
			r.breaks(refusal.MissingReasoning, "Item with id '%.80s' not found. Items are not persisted when `store` is set to false.", id)
			r.Refused.Status = http.StatusNotFound
		case !reasoned && (strings.HasSuffix(id, afterReasoning) || stripped && openAIItemID.MatchString(id)):
			r.breaks(refusal.MissingReasoning, "Item '%.80s' of type '%.40s' was provided without its required 'reasoning' item.", id, item.Str("type"))
		}
		seen[id] = true
	}
}
