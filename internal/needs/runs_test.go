package needs

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestWindowsPassOverNoRunThatHoldsAnIdentifier(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "the", "go", "R", "7", "120", "_", ".", "-", "/", `\`, " ", " ", "\n", "é", strings.Repeat("x", 61)}
	found := 0
	for range 5000 {
		var text string
		for range random.IntN(80) {
			text += pieces[random.IntN(len(pieces))]
		}
		var plain Scanner
		plain.holdLines(text)
		for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > 127 || classes[r] == 0 }) {
			if len(run) >= minIdentifier && len(run) <= maxIdentifier {
				plain.run(run, hash(run))
			}
		}
		slices.Sort(plain.holds)
		want := Set(slices.Compact(plain.holds))
		if got := new(Scanner).SetOf([]string{text}); !slices.Equal(got, want) {
			t.Fatalf("%q holds %d identifiers, and %d when every run is taken apart", text, len(got), len(want))
		}
		found += len(want)
	}
	if found < 5000 {
		t.Errorf("the texts hold only %d identifiers", found)
	}
}
