package transcript

import (
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/aisdk"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/atif"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/claudecode"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/cline"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/codex"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/copilot"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/gemini"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/goose"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/jan"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/messagelist"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/minisweagent"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/openclaw"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/opencode"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/openhands"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/openhandssdk"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/otel"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/pi"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/qwen"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/requestlog"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/sweagent"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/trace"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/usagerows"
	"github.com/ctxbench/ctxbench/transcript/internal/sqlite"
)

// Format is a kind of log that Read understands.
type Format struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// formats is tried in order, so a narrow format goes before a wide one.
var formats = []*build.Format{
	sqlite.Format(opencode.Store, openclaw.Store, copilot.Store, goose.Store),
	trace.Format,
	pi.Format,
	qwen.Format,
	claudecode.Format,
	codex.Format,
	opencode.Format,
	opencode.Files,
	gemini.Format,
	openclaw.Format,
	copilot.Format,
	cline.Sessions,
	cline.Tasks,
	goose.Format,
	atif.Format,
	minisweagent.Format,
	sweagent.Format,
	openhands.Format,
	openhandssdk.Format,
	jan.Format,
	otel.Format,
	requestlog.Anthropic,
	requestlog.OpenAI,
	aisdk.Format,
	messagelist.Format,
	usagerows.Table,
	usagerows.JSON,
}

// Formats lists what Read understands.
func Formats() []Format {
	var list []Format
	seen := map[string]bool{}
	for _, f := range formats {
		if f.Name != "" && !seen[f.Name] {
			seen[f.Name] = true
			list = append(list, Format{f.Name, f.Description})
		}
	}
	return list
}
