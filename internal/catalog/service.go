package catalog

import (
	"slices"
	"strings"
	"time"
)

// A service says how a request was served, as far as its price depends on that.
// It is "" for standard service at today's prices, or some of these words, in this order and joined by "+".
const (
	serviceFast     = "fast"
	servicePriority = "priority"
	serviceFlex     = "flex"
	serviceBatch    = "batch"
	serviceRegional = "regional"
	serviceOffPeak  = "off-peak"
	serviceBefore   = "before-" // and the day on which the model's prices next changed
)

// Service names the way in which a request was served, from what its log says of its tier, speed and region, in any order.
// The result is "" for standard service, or as in "priority" and "fast+regional". It holds no other word of the log,
// and a result of Service or ServiceAt passes unchanged.
func Service(logged ...string) string {
	var words []string
	for _, text := range logged {
		if text != "" && text != "standard" && text != "not_available" {
			words = append(words, strings.Split(strings.ToLower(strings.TrimSpace(text)), "+")...)
		}
	}
	var service []string
	for _, tier := range []string{serviceFast, servicePriority, serviceFlex, serviceBatch} {
		if slices.Contains(words, tier) {
			service = append(service, tier)
			break
		}
	}
	if slices.ContainsFunc(words, func(word string) bool { return word == serviceRegional || slices.Contains(regions, word) }) {
		service = append(service, serviceRegional)
	}
	if slices.Contains(words, serviceOffPeak) {
		service = append(service, serviceOffPeak)
	}
	if i := slices.IndexFunc(words, func(word string) bool { return isLike(word, serviceBefore+"####-##-##") }); i >= 0 {
		service = append(service, words[i])
	}
	return strings.Join(service, "+")
}

// ServiceAt adds to a service what the time of the request did to its price, as in "off-peak" or "before-2026-08-21".
// A trace, which holds no dates, then costs what its log does. The zero time adds nothing.
func (p Prices) ServiceAt(service string, at time.Time) string {
	if p.Schedule == (Schedule{}) || at.IsZero() {
		return service
	}
	h := p.Schedule.history()
	day := at.UTC().Format(time.DateOnly)
	words := []string{service}
	if h.offPeakSince != "" && day >= h.offPeakSince && !isPeak(at) {
		words = append(words, serviceOffPeak)
	}
	if i := slices.IndexFunc(h.earlier, func(then earlierPrices) bool { return day < then.until }); i >= 0 {
		words = append(words, serviceBefore+h.earlier[i].until)
	}
	return Service(words...)
}

// isPeak reports DeepSeek's peak: 01:00 to 04:00 and 06:00 to 10:00 UTC on weekdays. Public holidays are not known here.
func isPeak(t time.Time) bool {
	t = t.UTC()
	if day := t.Weekday(); day == time.Saturday || day == time.Sunday {
		return false
	}
	hour := t.Hour()
	return 1 <= hour && hour < 4 || 6 <= hour && hour < 10
}
