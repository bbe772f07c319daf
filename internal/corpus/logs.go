package corpus

import (
	"path/filepath"
	"testing"
)

// LogsOfHalf lists the long logs with text whose repository is in one of two folds, and maps the file name of each to that.
func LogsOfHalf(t testing.TB, fold int) (paths []string, repositories map[string]string) {
	t.Helper()
	repositories = sources(t, shared(t, "logs", "sources.tsv"))
	all, err := filepath.Glob(filepath.Join(shared(t, "logs", ""), "*", "*"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range all {
		if repository, ok := repositories[filepath.Base(path)]; ok && Fold(repository, 2) == fold {
			paths = append(paths, path)
		}
	}
	return paths, repositories
}

// Logs returns a file or folder of the long logs with text.
func Logs(t testing.TB, name string) string {
	t.Helper()
	return shared(t, "logs", name)
}
