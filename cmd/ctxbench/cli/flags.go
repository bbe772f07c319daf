package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/config"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

// formatFlag is --format.
type formatFlag struct{ reports.Format }

func addFormat(cmd *cobra.Command) *formatFlag {
	f := &formatFlag{reports.Text}
	cmd.Flags().Var(f, "format", "table, markdown, csv or json")
	complete(cmd, "format", func() []string { return []string{"table", "markdown", "csv", "json"} })
	return f
}

// addVerbose adds --verbose, for a verb whose table is short by default. Other formats have everything anyway.
func (f *formatFlag) addVerbose(cmd *cobra.Command) {
	verbose := cmd.Flags().BoolP("verbose", "v", false, "also show the detail behind the answer")
	cmd.PreRun = func(*cobra.Command, []string) {
		if *verbose && f.Format == reports.Text {
			f.Format = reports.Verbose
		}
	}
}

func (f *formatFlag) String() string { return string(f.Format) }
func (f *formatFlag) Type() string   { return "FORMAT" }

func (f *formatFlag) Set(name string) (err error) {
	f.Format, err = doc.ParseFormat(name)
	return err
}

// countsFlag is a flag that takes a count, a list or a range, and may be repeated.
type countsFlag []int

func (c *countsFlag) String() string { return "" }
func (c *countsFlag) Type() string   { return "N" }

func (c *countsFlag) Set(text string) error {
	values, err := units.Sweep(text)
	for _, value := range values {
		n, err := units.ParseCount(value)
		if err != nil {
			return err
		}
		*c = append(*c, n)
	}
	return err
}

// pathFlag is a flag that names a file or a folder.
type pathFlag struct {
	path   *string
	folder bool
}

func (f pathFlag) String() string { return *f.path }
func (f pathFlag) Type() string   { return "PATH" }

// Set refuses an empty name, which is what a script gives for a variable that is not set.
func (f pathFlag) Set(path string) error {
	switch info, err := os.Stat(path); {
	case path == "" || path == "-":
		return errors.New("it needs a path")
	case err == nil && f.folder && !info.IsDir():
		return errors.New("it needs a folder, and that is a file")
	case err == nil && !f.folder && info.IsDir():
		return errors.New("it needs a file, and that is a folder")
	}
	*f.path = path
	return nil
}

func addOut(cmd *cobra.Command, usage string) *string {
	out := new(string)
	cmd.Flags().Var(pathFlag{path: out, folder: true}, "out", usage)
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	return out
}

// addReport is addOut for a verb that writes a report there, which --title names.
func addReport(cmd *cobra.Command, usage string) *string {
	cmd.Flags().String("title", "", "`TEXT` to head the report with")
	return addOut(cmd, usage)
}

// configFlag is --config.
type configFlag struct {
	path string
	// loaded keeps the file, which may be a pipe that can be read only once.
	loaded *config.Config
}

func (f *configFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(pathFlag{path: &f.path}, "config", "config `FILE` (default "+config.DefaultFile+", if there is one)")
}

func (f *configFlag) load() (_ *config.Config, err error) {
	if f.loaded == nil {
		f.loaded, err = f.find()
	}
	return f.loaded, err
}

func (f *configFlag) find() (*config.Config, error) {
	if f.path != "" {
		return config.Load(f.path)
	}
	for _, path := range []string{config.DefaultFile, "ctxbench.yml"} {
		if c, err := config.Load(path); !errors.Is(err, fs.ErrNotExist) {
			return c, err
		}
	}
	return &config.Config{}, nil
}

// price gives sessions the prices of the config file, which has been loaded. With fold, routes that only state prices are taken as such.
func (f *configFlag) price(cmd *cobra.Command, sessions []*transcript.Session, fold bool) (folded bool) {
	folded = fold && f.loaded.FoldPriceRoutes(sessions)
	if unknown := f.loaded.Price(sessions); len(unknown) > 0 && !folded {
		tell(cmd, "warning: the config file states prices for %s, which no call went to; `ctxbench inspect` shows the names of models", words.Some(unknown, 3))
	}
	return folded
}

// priceAsRecorded is price for a verb that uses none of the file's routes, and so takes only their prices.
func (f *configFlag) priceAsRecorded(cmd *cobra.Command, sessions []*transcript.Session) {
	f.loaded.TakeRoutePrices(sessions)
	f.price(cmd, sessions, true)
}

// routeFlags say what to replay on.
type routeFlags struct {
	configFlag
	names             []string
	windows, reserves countsFlag
}

func (f *routeFlags) add(cmd *cobra.Command) {
	f.configFlag.add(cmd)
	cmd.Flags().StringArrayVar(&f.names, "route", nil, "`NAME` of a route in the config file, a model, or recorded; repeats")
	cmd.Flags().Var(&f.windows, "window", "context window, such as 128k; or a list or range, such as 64k..256k/32k")
	cmd.Flags().Var(&f.reserves, "reserve", "output that each request asks for; or a list or range")
	complete(cmd, "route", func() []string {
		names := []string{simulator.Recorded}
		if c, err := f.load(); err == nil {
			for _, route := range c.Routes {
				names = append(names, route.Name)
			}
		}
		for _, model := range catalog.All() {
			names = append(names, model.Name)
		}
		return names
	})
}

// named returns the config, and the routes that the flags name.
func (f *routeFlags) named() (*config.Config, []config.Route, error) {
	c, err := f.load()
	if err != nil {
		return nil, nil, err
	}
	routes, err := c.Named(f.names)
	return c, routes, err
}

// namesOwnRoute reports whether the flags name a route of the config file, which has been loaded.
func (f *routeFlags) namesOwnRoute() bool {
	routes, _ := f.loaded.Named(f.names) // the verb has checked them
	return slices.ContainsFunc(routes, func(route config.Route) bool { return route.Name != "" })
}

// replayFlags say what to replay through, and on.
type replayFlags struct {
	routeFlags
	specs   []string
	agents  agentFlags
	filters filterFlags
}

func (f *replayFlags) add(cmd *cobra.Command) {
	f.routeFlags.add(cmd)
	f.agents.add(cmd)
	f.filters.add(cmd)
	cmd.Flags().StringArrayVar(&f.specs, "policy", nil, "`SPEC`: name, name:key=value,key=value, or all; repeats")
	complete(cmd, "policy", func() []string { return slices.Concat(policyNames(), replay.References(), []string{"all"}) })
}

// read checks the flags, and then reads the sessions, on which the default policies depend. The verb shows what was skipped.
func (f *replayFlags) read(cmd *cobra.Command, reader *reader, paths []string) (*transcript.Input, error) {
	options, _, err := f.options(replay.DefaultPolicies()...)
	if err != nil {
		return nil, err
	}
	reader.quiet = true
	input, err := reader.read(cmd, paths, replay.CountsTokens(options.Policies))
	if err == nil && f.price(cmd, input.Sessions, !f.namesOwnRoute()) && len(f.names) == 0 {
		tell(cmd, "the config file's routes only state prices, so each call keeps its model; --route replays all calls on one")
	}
	return input, err
}

// options takes each of policies and routes from the flags, else from the config file, else the default.
func (f *replayFlags) options(defaultSpecs ...string) (replay.Options, *config.Config, error) {
	options := replay.Options{Windows: f.windows, Reserves: f.reserves}
	c, routes, err := f.named()
	if err == nil {
		_, err = f.filters.parse()
	}
	if err != nil {
		return options, nil, err
	}
	for _, route := range firstOf(routes, c.Routes, []config.Route{{}}) {
		defaults := firstOf(route.Policies, c.Policies, defaultSpecs)
		if len(f.filters.given) == 0 { // a filter needs policies, also beside an agent or a proxy
			defaults = f.agents.defaults(defaults)
		}
		contenders, err := replay.Contenders(firstOf(config.Specs(f.specs), defaults)...)
		if err != nil {
			return options, nil, err
		}
		for i := range contenders {
			contenders[i].Route = route.Title()
		}
		options.Routes, options.Policies = append(options.Routes, route.Spec), append(options.Policies, contenders...)
	}
	err = f.agents.addTo(&options)
	return options, c, err
}

// firstOf returns the first list that is not empty.
func firstOf[T any](lists ...[]T) []T {
	return lists[max(0, slices.IndexFunc(lists, func(list []T) bool { return len(list) > 0 }))]
}

func policyNames() []string {
	var names []string
	for _, preset := range policies.Presets() {
		names = append(names, fmt.Sprintf("%s\t%s", preset.Name, preset.About))
	}
	return names
}

// complete offers a flag's values to the shell.
func complete(cmd *cobra.Command, flag string, values func() []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	}))
}
