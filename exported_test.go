package ctxbench_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const exportedList = "testdata/exported.txt"

var updateExported = flag.Bool("update-exported", false, "write "+exportedList+" again")

// Users can come to depend on any exported name, so adding or removing one must show in a review.
func TestExportedNamesAreTheListedOnes(t *testing.T) {
	exported := exportedNames(t)
	if *updateExported {
		if err := os.WriteFile(exportedList, []byte(strings.Join(exported, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(exportedList)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.Fields(string(text))
	for _, name := range exported {
		if !slices.Contains(listed, name) {
			t.Errorf("%s is exported and not listed: hide it, or run go test . -update-exported", name)
		}
	}
	for _, name := range listed {
		if !slices.Contains(exported, name) {
			t.Errorf("%s is listed and gone: if the manual showed it, the changelog needs an upgrade step", name)
		}
	}
}

// exportedNames returns the top-level names of every package that another module can import, as "folder.Name".
// It reads the folders itself, as go list would miss the adapters that are modules of their own.
func exportedNames(t *testing.T) []string {
	t.Helper()
	var names []string
	err := filepath.WalkDir(".", func(path string, entry os.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", "internal", "testdata", "node_modules"}, entry.Name()) && entry.IsDir():
			return filepath.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		for _, name := range declaredNames(file) {
			if name.IsExported() {
				names = append(names, filepath.ToSlash(filepath.Dir(path))+"."+name.Name)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// declaredNames returns a file's functions, types, constants and variables, without methods or fields.
func declaredNames(file *ast.File) []*ast.Ident {
	var names []*ast.Ident
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				names = append(names, decl.Name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names = append(names, spec.Name)
				case *ast.ValueSpec:
					names = append(names, spec.Names...)
				}
			}
		}
	}
	return names
}
