package needs

import (
	"reflect"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
)

func TestWhatHoldsTheOldTextOfAnEdit(t *testing.T) {
	type fields = map[string]any
	const line = "total = price * count"
	for name, tc := range map[string]struct {
		held      string
		arguments any
		needed    bool
	}{
		"a numbered read":     {"    41→    " + line + "\r\n", fields{"old_string": "\t" + line, "new_string": "x"}, true},
		"a list of edits":     {"41: " + line, fields{"edits": []any{fields{"oldText": "}\n" + line + "\n"}}}, true},
		"a removed line":      {"+" + line, "*** Begin Patch\n@@\n-" + line + "\n+x\n*** End Patch", true},
		"a patch's context":   {line, fields{"command": []any{"apply_patch", "*** Begin Patch\n " + line + "\n*** End Patch"}}, true},
		"a patch in a script": {`say("to all of them")`, `tools.apply_patch("*** Begin Patch\n-say(\"to all of them\")\n*** End Patch")`, true},
		"a search block":      {line, fields{"diff": "------- SEARCH\n" + line + "\n=======\nx\n+++++++ REPLACE"}, true},
		"an added line":       {line, "*** Begin Patch\n+" + line + "\n*** End Patch", false},
		"a replacement":       {line, fields{"diff": "------- SEARCH\nx\n=======\n" + line + "\n+++++++ REPLACE"}, false},
		"new text":            {line, fields{"old_string": "x", "new_string": line}, false},
		"a list of names":     {"total price count", fields{"old_string": line}, false},
		"a short line":        {"return nil", fields{"old_string": "    return nil"}, false},
	} {
		var scanner Scanner
		var read, reply Message
		scanner.Scan(&read, tc.held, false)
		reply.ScanEdits(tc.arguments)
		finder := NewFinder(&Message{}, []*Message{&read, &reply})
		finder.Note(4, estimator.Tool, &read)
		var want [][]int32
		if tc.needed {
			want = [][]int32{{4}}
		}
		if got := finder.Edits(&reply); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
