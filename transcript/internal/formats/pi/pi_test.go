package pi_test

import (
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

type fields = logtest.Fields

func TestWarmingIsBilledOnce(t *testing.T) {
	p := logtest.NewPiScript("s").Turns(1, 1)
	p.Record(fields{"type": "usage", "kind": "cache_warm", "model": p.Model, "usage": fields{"cacheRead": 2000}})
	p.Record(fields{"type": "usage", "kind": "review", "model": "gpt-5", "usage": fields{"input": 300, "output": 7}})
	fork := p.Fork("f").Turns(2, 2)
	in := logtest.InputOf(t, "a", p.Turns(2, 2).String(), "b", fork.String())
	logtest.WantSame(t, "side calls", in.Sessions[0].Side, []session.SideCall{
		{Call: 1, Kind: session.Warming, At: 2 * time.Second, Model: p.Model, Usage: session.Usage{Prompt: 2000, CacheRead: 2000}},
		{Call: 1, Kind: session.OtherSide, At: 3 * time.Second, Model: "gpt-5", Usage: session.Usage{Prompt: 300, Output: 7}},
	})
	logtest.WantSame(t, "those of the fork", in.Sessions[1].Side, nil)
}

func TestContextEdits(t *testing.T) {
	p := logtest.NewPiScript("s").Turns(1, 2)
	p.Record(fields{"type": "context_edit", "targetId": "e1"}).Record(fields{"type": "context_edit", "targetId": "e2"})
	p.User(logtest.Prose(1000)).Stop("error", 0, 0)
	p.Record(fields{"type": "context_edit", "targetId": p.Tip}).Reply(4000, 1000)
	s := logtest.OnlySession(t, p)
	logtest.WantSame(t, "compactions", s.Compactions, []session.Compaction{{Call: 2, Kind: session.Pruning}})
	logtest.WantSame(t, "prompts", s.Prompts(), []int{2000, 4000, 6000})
}

func TestSystemMessageIsThePrefix(t *testing.T) {
	system := func() fields {
		return fields{"role": "system", "content": "", "sections": fields{"rules": "Be brief."}, "toolsAdded": []fields{{"name": "read"}}}
	}
	s := logtest.OnlySession(t, logtest.NewPiScript("s").Message(system()).Turns(1, 1))
	logtest.WantSame(t, "prefix", s.Prefix.Bytes, len(`Be brief.{"name":"read"}`))
	late := logtest.OnlySession(t, logtest.NewPiScript("s").Turns(1, 1).Message(system()).Turns(2, 2))
	logtest.WantSame(t, "one that is declared late is no message", logtest.RolesOf(late), "uaua")
}
