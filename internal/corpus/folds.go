package corpus

import (
	"crypto/sha256"
	"os"
	"path"
	"strings"
	"testing"
)

// Repositories maps the file name of each trace to the repository that published its session.
func Repositories(t testing.TB) map[string]string {
	t.Helper()
	return sources(t, Traces(t, "sources.tsv"))
}

func sources(t testing.TB, file string) map[string]string {
	t.Helper()
	table, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	repositories := map[string]string{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		repositories[path.Base(cells[0])] = cells[1]
	}
	return repositories
}

// Fold puts a repository in one of n folds, by a hash of its name.
// Sessions of one repository are alike, so whatever is fitted on some folds is measured on the others.
func Fold(repository string, n int) int {
	digest := sha256.Sum256([]byte(repository))
	return int(digest[0]) % n
}
