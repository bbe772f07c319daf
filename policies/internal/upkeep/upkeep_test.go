package upkeep

import (
	"math"
	"testing"
	"time"
)

var (
	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	terms = Terms{Model: "m", Lifetime: 10 * time.Minute}
)

func TestRenewalsLastAsPlannedAndThenALargePromptIsCompacted(t *testing.T) {
	var c Cache
	c.Accept("m", start, Plan{KeepWarm: 20 * time.Minute, Idle: 1000}, 0)
	for _, minutes := range []time.Duration{9, 18, 27} {
		c.Schedule(terms, 1000)
		due := c.Upkeep.Due
		if due.Sub(start) != minutes*time.Minute || c.Renews(terms, due) != (minutes <= 20) || c.Cold(terms, due) {
			t.Fatalf("due after %v, want %d minutes", due.Sub(start), minutes)
		}
		c.Upkeep.Renewed = due
	}
	if c.Schedule(terms, 999); !c.Upkeep.Due.IsZero() {
		t.Error("upkeep is due for a small prompt")
	}
}

func TestTheLifetimeThatWasAskedForDecidesWhenTheCacheIsCold(t *testing.T) {
	var c Cache
	c.Accept("m", start, Plan{}, time.Hour)
	if c.Cold(terms, start.Add(time.Hour)) || !c.Cold(terms, start.Add(61*time.Minute)) || !c.Cold(Terms{Model: "other"}, start) {
		t.Error("the cache should last an hour, on one model")
	}
}

func TestAForecastChargesAWriteForEachLongPause(t *testing.T) {
	f := Forecast{Pauses: []time.Duration{0}, Size: 10_000, ReadPrice: 1}
	// 40 calls add 60,000 tokens, so the prompt has 40,000 on average. 0.35% of them follow a pause of over an hour.
	want := 70_000*5 + 40*0.0035*40_000*(5-1)
	if got := f.Cost(time.Hour, 5); math.Abs(got-want) > 1e-6 {
		t.Errorf("got %v, want %v", got, want)
	}
}
