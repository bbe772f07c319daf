package catalog

import (
	"cmp"
	_ "embed"
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
)

//go:embed models.tsv
var generated string

// The providers that the code names.
const (
	bedrock    = "amazon-bedrock"
	openRouter = "openrouter"
	local      = "local" // a server on the user's own machine
)

// listing is what one provider asks for one model.
type listing struct {
	provider, id               string
	window, maxOutput          int
	input, output, read, write float64
	tier                       Tier
	inputCap                   int // 0 leaves it to the family's rule
	assumed                    bool
}

func (l listing) assume() listing {
	l.assumed = true
	return l
}

func (l listing) withTier(tier Tier) listing {
	l.tier = tier
	return l
}

func (l listing) withInputCap(tokens int) listing {
	l.inputCap = tokens
	return l
}

// hasPrice tells a model that is free from one that comes with a subscription, which the table also prices at 0.
func (l listing) hasPrice() bool {
	return l.input > 0 || l.provider == local || strings.HasSuffix(l.id, ":free") || strings.HasSuffix(l.id, "-free")
}

// model joins a listing to the rules of its family.
func (l listing) model(key string) Model {
	f := l.family(key)
	if l.read == 0 && l.input > 0 {
		f = f.uncached()
	}
	m := f.rules(path.Base(l.id))
	m.Window, m.MaxOutput = l.window, l.maxOutput
	if f.limit == LimitInputCap {
		m.InputCap = cmp.Or(l.inputCap, l.window-l.maxOutput)
	}
	if strings.HasPrefix(key, "deepseek") && !strings.Contains(key, "distill") { // the weights have one vocabulary at every host
		m.Tokenizer = DeepSeek
	}
	if key == "deepseek-reasoner" { // as recordings show
		m.Cache.Output = false
	}
	if !l.hasPrice() {
		return m
	}
	m.Prices = Prices{
		Basis: PriceListed, Input: l.input, Output: l.output, Read: cmp.Or(l.read, l.input),
		Write: l.input * f.premium.short, WriteLong: l.input * f.premium.long,
		Tier: l.tier, Surcharges: surchargesOf(l.provider, key, f),
	}
	if f.cache == hostedCache && l.write > l.input {
		m.Prices.Write, m.Prices.WriteLong = l.write, l.write
	}
	if l.assumed {
		m.Prices.Basis = PriceAssumed
	}
	return m
}

func (l listing) family(key string) family {
	if f, ok := generationOf(key); ok {
		return f
	}
	switch l.provider {
	case local:
		return localServers[l.id]
	case "deepseek":
		return deepSeek
	case openRouter:
		return routed
	default:
		return hosted
	}
}

// maker is a provider that makes models, and how their ids begin. It may host those of others too.
type maker struct {
	provider string
	lines    []string
}

var makers = []maker{
	{"anthropic", []string{"claude"}},
	{"openai", []string{"gpt", "chat", "o"}},
	{"google", []string{"gemini", "deep-research"}},
	{"deepseek", []string{"deepseek"}},
	{"xai", []string{"grok"}},
	{"mistral", []string{"mistral", "ministral", "magistral", "codestral", "devstral", "voxtral"}},
	{"moonshotai", []string{"kimi"}},
	{"zai", []string{"glm"}},
	{"minimax", []string{"MiniMax"}},
	{"meta", []string{"muse"}},
	{"xiaomi", []string{"mimo"}},
}

func makerRank(provider string) int {
	return slices.IndexFunc(makers, func(m maker) bool { return m.provider == provider })
}

// isMakers reports whether a provider makes the model.
func isMakers(provider, id string) bool {
	i := makerRank(provider)
	return i >= 0 && slices.ContainsFunc(makers[i].lines, func(line string) bool { return strings.HasPrefix(id, line) })
}

// rows yields the id and the text of each row of the generated table that is a maker's own, or of each other row.
func rows(ofMakers bool) iter.Seq2[string, string] {
	return func(yield func(id, row string) bool) {
		for row := range strings.Lines(generated) {
			provider, rest, _ := strings.Cut(row, "\t")
			id, _, _ := strings.Cut(rest, "\t")
			if row[0] != '#' && isMakers(provider, id) == ofMakers && !yield(id, row) {
				return
			}
		}
	}
}

// parseListing reads a row. The table is part of the program, so a bad row is a bug.
func parseListing(line string) listing {
	fields := strings.Fields(line)
	number := func(column int) float64 {
		n, err := strconv.ParseFloat(fields[column], 64)
		if err != nil {
			panic(fmt.Sprintf("catalog: models.tsv: %q: %v", line, err))
		}
		return n
	}
	return listing{
		provider: fields[0], id: fields[1], window: int(number(2)), maxOutput: int(number(3)),
		input: number(4), output: number(5), read: number(6), write: number(7),
		tier: Tier{Above: int(number(8)), Input: number(9), Output: number(10)},
	}.correct()
}

// madeModel is a model as its maker sells it.
type madeModel struct {
	listing
	key string
}

func (m *madeModel) model() Model {
	model := m.listing.model(m.key)
	if _, ok := histories()[model.Name]; ok {
		model.Prices.Schedule = Schedule{model.Name}
	}
	return model
}

// made holds the makers' models by key, and hostedRows every other row. Most logs need only
// the first, so the second, which is ten times as long, is read apart.
var (
	made       = sync.OnceValue(indexMade)
	hostedRows = sync.OnceValue(indexHosted)
)

func indexMade() map[string]*madeModel {
	byKey := make(map[string]*madeModel, 256)
	all := additions()
	for _, row := range rows(true) {
		all = append(all, parseListing(row))
	}
	for _, l := range all {
		key := keyOf(strings.ToLower(l.id))
		if byKey[key] != nil {
			continue
		}
		// A dated id is a model of its own only if its price is.
		if plain := byKey[undated(key)]; plain == nil || plain.input != l.input {
			byKey[key] = &madeModel{l, key}
		}
	}
	for _, alias := range aliases {
		byKey[keyOf(alias[0])] = byKey[keyOf(alias[1])]
	}
	return byKey
}

func indexHosted() map[string][]string {
	byKey := make(map[string][]string, 1024)
	for id, row := range rows(false) {
		key := keyOf(strings.ToLower(id))
		byKey[key] = append(byKey[key], row)
	}
	return byKey
}

// offersOf lists what the hosts ask for a model.
func offersOf(key string) []listing {
	var offers []listing
	for _, row := range hostedRows()[key] {
		offers = append(offers, parseListing(row))
	}
	return offers
}
