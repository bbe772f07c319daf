// Package listing writes what ctxbench has read and what it knows: the output of inspect and list.
package listing

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/config"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/transcript"
)

// Topics are what WriteTopic can list.
var Topics = []string{"policies", "routes", "formats", "metrics"}

// WriteTopic lists one of the Topics. Only routes need the config file, so that a fault in it hides no other list.
func WriteTopic(w io.Writer, format doc.Format, topic string, load func() (*config.Config, error)) error {
	var tables doc.Document
	switch strings.ToLower(topic) {
	case "policies":
		tables = policyTables()
	case "routes":
		c, err := load()
		if err != nil {
			return err
		}
		return writeRoutes(w, format, c)
	case "formats":
		tables = doc.Document{formatTable()}
	case "metrics":
		tables = doc.Document{metricTable()}
	default:
		return fmt.Errorf("cannot list %q: choose from %s", topic, strings.Join(Topics, ", "))
	}
	return doc.Write(w, format, tablesAsObject(tables), func() doc.Block { return tables[0] }, func() doc.Document { return tables })
}

// tablesAsObject has a list of rows for each table, under its title. An empty cell is null.
func tablesAsObject(tables doc.Document) map[string]any {
	object := map[string]any{"schema": replay.Schema}
	key := func(name string) string {
		return strings.ReplaceAll(strings.ToLower(strings.TrimLeft(name, "~>")), " ", "_")
	}
	for _, table := range tables {
		rows := make([]map[string]*string, len(table.Rows))
		for i, row := range table.Rows {
			rows[i] = map[string]*string{}
			for c, cell := range row {
				rows[i][key(table.Columns[c])] = unlessZero(cell)
			}
		}
		object[key(table.Title)] = rows
	}
	return object
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func policyTables() doc.Document {
	presets := doc.Table("Policies", "name", "~about", "~settings")
	sources := doc.Table("Shipped agents", "name", "~source", "~leaves out")
	settings := doc.Table("Settings", "key", "default", "~meaning")
	settings.Notes = []string{
		"To change a setting, write it after the policy's name, as in pi:keep=30k,cache_ttl=1h. A policy's own settings, above, replace these defaults.",
		"A size is a number of tokens (20k), a share of the window (20%), or a share with bounds (25%:min2k:max15k).",
		"A range (0.5..0.9/0.1) or a list (5k|20k) replays each of its values.",
	}
	shared := (&policies.Policy{}).Settings()
	for _, s := range shared {
		settings.Add(s.Key, s.Value, s.Help)
	}
	var own []policies.Setting
	owners := map[policies.Setting][]string{}
	for _, preset := range policies.Presets() {
		spelled := strings.Trim(preset.Base+","+preset.Settings, ",")
		presets.Add(preset.Name, preset.About, strings.ReplaceAll(spelled, ",", ", "))
		if preset.Source != "" {
			sources.Add(preset.Name, preset.Source, preset.Omits)
		}
		for _, s := range policies.MustParse(preset.Name).Settings() {
			if slices.ContainsFunc(shared, func(other policies.Setting) bool { return other.Key == s.Key }) {
				continue
			}
			if owners[s] == nil {
				own = append(own, s)
			}
			owners[s] = append(owners[s], preset.Name)
		}
	}
	for _, s := range own {
		settings.Add(s.Key, s.Value, s.Help+" ("+strings.Join(owners[s], ", ")+" only)")
	}
	presets.Notes = []string{"--policy also takes as-recorded, which is what really happened, and clairvoyant, which knows the future. Neither is ever recommended."}
	return doc.Document{presets, sources, settings}
}

func formatTable() doc.Block {
	table := doc.Table("Formats", "name", "~description")
	for _, format := range transcript.Formats() {
		table.Add(format.Name, format.Description)
	}
	return table
}

func metricTable() doc.Block {
	table := doc.Table("Metrics", "key", "better", "~counts")
	table.Notes = []string{"The config file and `tune --require` can set a limit on any of them. `ctxbench check --help` says which ones fail a check."}
	for _, metric := range metrics.List() {
		better := ""
		if metric.HigherIsBetter() {
			better = "higher"
		} else if metric.CanWorsen() {
			better = "lower"
		}
		table.Add(metric.Key, better, metric.Help)
	}
	return table
}
