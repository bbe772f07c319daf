package catalog

import (
	"slices"
	"strings"
)

// Rules is what a model demands of a request's form, beyond what its API demands of every request.
// The zero value demands nothing. Package refusal names every rule.
type Rules struct {
	// NoPrefill refuses a request that ends with a reply.
	NoPrefill bool
	// UserFirst refuses one that opens with a reply, and UserBeforeCall only one that opens with a tool call.
	UserFirst, UserBeforeCall bool
	// Alternating demands that user messages and plain replies take turns. Tool calls and results are not counted.
	Alternating bool
	// NoSystemTurns refuses every system message in the history. PlacedSystemTurns takes one only between a user's turn and a reply.
	NoSystemTurns, PlacedSystemTurns bool

	// Claude is set for its models, whose rules on cache markers hold through any API.
	Claude bool
	// NoForcedTools refuses a tool_choice that demands a call.
	NoForcedTools bool
	// NoTopLevelMarker refuses a cache_control that stands on the request itself.
	NoTopLevelMarker bool

	// OpenAI is set where OpenAI's own API serves the model. NoMaxTokens then refuses the older name of the output limit.
	OpenAI, NoMaxTokens bool
	// NoReasoningItems is set if the Responses API gives none, and ReasonsUnasked if it gives them to a request that sets no effort.
	NoReasoningItems, ReasonsUnasked bool
}

// needUserFirst are the makers whose models Bedrock serves only after a user message.
var needUserFirst = []string{"amazon", "meta", "mistral", "writer"}

// RulesOf finds the rules of a model by its name, as Lookup takes it.
func RulesOf(name string) Rules {
	n := parseName(name)
	host := ""
	if len(n.hosts) > 0 {
		host = n.hosts[0]
	}
	if _, local := localServers[host]; local {
		return Rules{NoReasoningItems: true}
	}
	for _, line := range claudeLines {
		if version, ok := versionIn(n.key, "claude-"+line); ok {
			// Bedrock serves a plain id of a later model on another endpoint, which takes the marker.
			onNewEndpoint := version > 4.6 && strings.HasPrefix(n.path[strings.LastIndexByte(n.path, '/')+1:], "anthropic.")
			takesSystem := version >= 4.8 // the documentation leaves out Sonnet 5, but Claude Code sends them to it
			return Rules{
				Claude: true, NoPrefill: version >= 4.6, NoSystemTurns: !takesSystem, PlacedSystemTurns: takesSystem,
				NoForcedTools:    version >= 5.5 && (line == "opus" || line == "sonnet"),
				NoTopLevelMarker: (n.onBedrock || host == bedrock) && !onNewEndpoint,
			}
		}
	}
	maker, _, _ := strings.Cut(n.key, "-")
	switch {
	case maker == "gemini":
		return Rules{UserBeforeCall: true}
	case maker == "gpt" && !isOpenGPT(n.key), isLike(maker, "o#"):
		return openAIRules(n.key, !n.onBedrock && (host == "" || host == "openai" || host == "azure"))
	default:
		return Rules{UserFirst: n.onBedrock && slices.Contains(needUserFirst, maker)}
	}
}

// openAIRules are those of a GPT or o-series model. A gateway translates the output limit, so only a direct request is refused for it.
func openAIRules(key string, direct bool) Rules {
	version, isGPT := versionIn(key, "gpt")
	older := strings.HasPrefix(key, "gpt-4") || strings.HasPrefix(key, "gpt-3")
	if older || strings.Contains(key, "-chat") || strings.Contains(key, "-audio") {
		return Rules{OpenAI: direct, NoReasoningItems: true}
	}
	effortDefaultsToNone := isGPT && version > 5 && version < 5.5 && !strings.Contains(key, "codex")
	return Rules{OpenAI: direct, NoMaxTokens: direct, ReasonsUnasked: !effortDefaultsToNone}
}
