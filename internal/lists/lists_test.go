package lists

import (
	"reflect"
	"testing"
)

func TestGroupsKeepTheOrderOfTheirFirstItems(t *testing.T) {
	got := Group([]string{"bb", "a", "cc", "ddd", "e"}, func(s string) int { return len(s) })
	if want := [][]string{{"bb", "cc"}, {"a", "e"}, {"ddd"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
