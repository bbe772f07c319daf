package policies

// The parts that presets share.
const (
	resend   = "retries=4"
	reactive = resend + ",retry_compact=true,retry_keep=8"
	// implicitCache is for the agents that send a cold summary request without asking the provider not to cache it.
	implicitCache = ",summary_write=true"
	retryOnce     = "retries=1,retry_compact=true"
	preflight     = "check=call,ratio=route,fit=true,min_gain=5%,keep=20%:max20000," + reactive
	keeping       = "keep_request=true,keep_system=10%:max20000"
	guarded       = preflight + ",guard=true,learn=true," + keeping
)

// builtIn lists ctxbench's own policies, then models, flaws included, of shipped agents, providers and published methods.
func builtIn() []Preset {
	return []Preset{
		{Name: "none", About: "Never compacts. It sends a rejected prompt again, up to 4 times", Settings: resend},
		{Name: "reactive-only", About: "Compacts only after an overflow error", Settings: reactive},
		{Name: "ratio-preflight", About: "Checks the size before each call, and compacts at a share of the window", Settings: preflight},
		{Name: "hard-guard", About: "Never compacts. It ends the session if the user's next message would not fit", Settings: "check=run,guard=true," + resend},
		{Name: "guard-compaction", About: "Compacts as ratio-preflight does, learns the true limit from a rejection, and stops only if nothing helps", Settings: guarded},
		adaptivePreset,
		janPreset,
		reactiveJanPreset,
		openMAICPreset,
		openMAICProPreset,
		piPreset,
		{
			Name: "reasonix", About: "At 0.8 of the window it clips tool results first, and then summarizes. It stops if that is not enough",
			Settings: "check=call,estimator=calibrated,ratio=route,keep=16%,summary=warm,clip=trigger,clip_to=5120," +
				"guard=true,reserve=256," + retryOnce + implicitCache,
			Source: "esengine/DeepSeek-Reasonix 1bb2b4e9 and a later copy: the design of its pull request 8964",
			Omits: "Results of 5,120 to 8,192 characters are clipped too. No second summary, and no re-measuring of the tail. " +
				"The runtime at 05c8743f, which compacts at 0.9 and keeps only the running turn, is not modelled",
		},
		codexPreset,
		localCodexPreset,
		claudeCodePreset,
		geminiPreset,
		openCodePreset,
		openCode2Preset,
		claudeClearingPreset,
		claudeCompactionPreset,
		openAICompactionPreset,
		{
			Name: "masking", About: "Masks all but the last 10 tool results, and never summarizes",
			Settings: "check=call,clip=call,clip_keep_results=10,summary=off",
			Source:   "SWE-agent 3ea751c0, with the 10 results of arXiv 2508.21433",
			Omits:    "The first result is masked too, unless head pins it",
		},
		turnSummaryPreset,
		openHandsPreset,
		cliffPreset,
	}
}
