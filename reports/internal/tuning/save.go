package tuning

import (
	"bytes"
	"context"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/tune"
)

// Save is Save for a search. Its plots are each route's frontier and heat map.
// It also writes ctxbench.yaml, for run and check, and specs.txt, with each route's spec.
func Save(ctx context.Context, dir string, r *tune.Result) error {
	page, err := Report(r)
	if err != nil {
		return err
	}
	files, err := tunedFiles(r)
	if err != nil {
		return err
	}
	return page.Save(ctx, dir, r, files...)
}

// tunedFiles are what a search leaves for use: a config file for run and check, and each route's spec.
func tunedFiles(r *tune.Result) ([]store.File, error) {
	type configRoute struct {
		simulator.Spec `yaml:",inline"`
		Policies       []string `yaml:"policies"`
	}
	routes := map[string]configRoute{}
	specs := "# A route, a tab, and a spec that policies.Parse takes.\n"
	for i := range r.Routes {
		route := &r.Routes[i]
		routes[route.Setting.Title()] = configRoute{route.Setting, []string{route.Spec}}
		specs += words.Line(route.Route) + "\t" + words.Line(route.Spec) + "\n"
	}
	var config bytes.Buffer
	encoder := yaml.NewEncoder(&config)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(map[string]any{"routes": routes}), encoder.Close())
	return []store.File{{Name: "ctxbench.yaml", Data: config.Bytes()}, {Name: "specs.txt", Data: []byte(specs)}}, err
}
