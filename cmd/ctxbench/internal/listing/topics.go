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
	var tables []doc.Table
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
		tables = []doc.Table{formatTable()}
	case "metrics":
		tables = []doc.Table{metricTable()}
	default:
		return fmt.Errorf("cannot list %q: choose from %s", topic, strings.Join(Topics, ", "))
	}
	if format == doc.JSON {
		return doc.WriteJSON(w, tablesAsObject(tables))
	}
	return writeTables(w, format, tables...)
}

// tablesAsObject has a list of rows for each table, under its title. An empty cell is null.
func tablesAsObject(tables []doc.Table) map[string]any {
	object := map[string]any{"schema": replay.Schema}
	key := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), " ", "_") }
	for _, table := range tables {
		rows := make([]map[string]*string, len(table.Rows))
		for i, row := range table.Rows {
			rows[i] = map[string]*string{}
			for c, cell := range row {
				rows[i][key(table.Columns[c].Name)] = unlessZero(cell)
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

func policyTables() []doc.Table {
	presets := doc.Table{Title: "Policies", Columns: columns("name", "~about", "~settings")}
	sources := doc.Table{Title: "Shipped agents", Columns: columns("name", "~source", "~leaves out")}
	settings := doc.Table{
		Title: "Settings", Columns: columns("key", "default", "~meaning"),
		Notes: []string{
			"Write name:key=value,key=value. A policy's own settings, above, replace these defaults.",
			"Sizes are tokens (20k), a share of the window (20%), or a share with bounds (25%:min2k:max15k).",
		},
	}
	shared := (&policies.Policy{}).Settings()
	for _, s := range shared {
		settings.Rows = append(settings.Rows, []string{s.Key, s.Value, s.Help})
	}
	var own []policies.Setting
	owners := map[policies.Setting][]string{}
	for _, preset := range policies.Presets() {
		spelled := strings.Trim(preset.Base+","+preset.Settings, ",")
		presets.Rows = append(presets.Rows, []string{preset.Name, preset.About, strings.ReplaceAll(spelled, ",", ", ")})
		if preset.Source != "" {
			sources.Rows = append(sources.Rows, []string{preset.Name, preset.Source, preset.Omits})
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
		settings.Rows = append(settings.Rows, []string{s.Key, s.Value, s.Help + " (" + strings.Join(owners[s], ", ") + " only)"})
	}
	presets.Notes = []string{"A replay also takes these references, which it never recommends: " + strings.Join(replay.References(), ", ") + "."}
	return []doc.Table{presets, sources, settings}
}

func formatTable() doc.Table {
	table := doc.Table{Title: "Formats", Columns: columns("name", "~description")}
	for _, format := range transcript.Formats() {
		table.Rows = append(table.Rows, []string{format.Name, format.Description})
	}
	return table
}

func metricTable() doc.Table {
	table := doc.Table{
		Title: "Metrics", Columns: columns("key", "better", "~counts"),
		Notes: []string{"The config file and tune can set a limit on any of them. The CI page of the manual says which ones check gates by default."},
	}
	for _, metric := range metrics.List() {
		better := ""
		if metric.HigherIsBetter() {
			better = "higher"
		} else if metric.CanWorsen() {
			better = "lower"
		}
		table.Rows = append(table.Rows, []string{metric.Key, better, metric.Help})
	}
	return table
}
