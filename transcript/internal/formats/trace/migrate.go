package trace

import "github.com/ctxbench/ctxbench/transcript/session"

// migrate gives the session of an older trace what a trace of today would state.
// It is the only code that knows how older traces differ, and it leaves a newer one as it is.
func migrate(s *session.Session) {
	if s.Traits == (session.Traits{}) {
		s.Traits = unstatedTraits[s.Format]
	}
	// 843d0c0 marked only manual compactions. Every other summary of Claude Code is automatic.
	if s.Format == "claude-code" && len(s.Calls) > 0 {
		for i := range s.Compactions {
			if c := &s.Compactions[i]; c.Kind == session.Summary {
				c.Automatic = !c.Manual
			}
		}
	}
}

// unstatedTraits are those of the formats that 843d0c0 and f9d4540 read, whose traces have none. No new format belongs here.
var unstatedTraits = map[string]session.Traits{
	"claude-code":        {SummaryKeepsNoTail: true, InstructionsInFirstMessage: true},
	"codex":              {SummaryKeepsUsers: true, SummaryKeepsNoTail: true},
	"atif":               {UsageOptional: true},
	"swe-agent":          {UsageOptional: true},
	"anthropic-messages": {UsageOptional: true},
	"openai-chat":        {UsageOptional: true},
}
