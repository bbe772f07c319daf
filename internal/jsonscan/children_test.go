package jsonscan_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

func TestChildrenAreOneLevelDown(t *testing.T) {
	for text, want := range map[string][]string{
		`{}`:                                nil,
		`[ ]`:                               nil,
		`[1, "a,]\"" ,[2,3],{"k":[]}]`:      {"=1", `="a,]\""`, "=[2,3]", `={"k":[]}`},
		"{ \"a:\\n\" :\n null, \"\":\":\"}": {"a:\n=null", `=":"`},
	} {
		var got []string
		for key, value := range jsonscan.Children(text) {
			got = append(got, key+"="+value)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestUnquoteAgreesWithTheStandardLibrary(t *testing.T) {
	pieces := []string{"a", "u", "é", "文", `\"`, `\\`, `\/`, `\b`, `\f`, `\n`, `\r`, `\t`, `\u0000`, `\u00E9`, `\ud83d`, `\ude00`, `\ufffd`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		quoted := `"`
		for range random.IntN(6) {
			quoted += pieces[random.IntN(len(pieces))]
		}
		quoted += `"`
		var want string
		if err := json.Unmarshal([]byte(quoted), &want); err != nil {
			t.Fatal(err)
		}
		if got := jsonscan.Unquote(quoted); got != want {
			t.Fatalf("%s: got %q, want %q", quoted, got, want)
		}
	}
}
