package usagerows

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Dates are spelled here as after spellTime. In these, the order of day and month is plain.
var plainDates = []string{
	"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2.1.06",
	"Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
	"Mon 2 Jan 2006", "Mon Jan 2 2006", "Monday January 2 2006", "Monday 2 January 2006",
}

var (
	monthFirst = []string{"1/2/2006", "1/2/06", "1-2-2006"}
	dayFirst   = []string{"2/1/2006", "2/1/06", "2-1-2006"}
	clocks     = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM", "150405"}
	zones      = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " MST", " Z0700 MST"}
)

// timeReader reads times with one order of day and month.
type timeReader struct {
	dates []string
	// layouts lists those that have worked, as a column seldom has many.
	layouts  []string
	hasClock bool
}

func spellTime(text string) string {
	text = strings.ToUpper(text)
	if i := strings.IndexByte(text, 'T'); i >= len("20060102") && text[i-1] >= '0' && text[i-1] <= '9' {
		text = text[:i] + " " + text[i+1:]
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(text, ", ", " ")), " ")
}

func (r *timeReader) read(text string) (time.Time, bool) {
	text = spellTime(text)
	for _, layout := range r.layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, true
		}
	}
	for _, date := range r.dates {
		layouts := []string{date}
		for _, clock := range clocks {
			for _, zone := range zones {
				layouts = append(layouts, date+" "+clock+zone)
			}
		}
		for _, layout := range layouts {
			if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
				r.layouts, r.hasClock = append(r.layouts, layout), r.hasClock || layout != date
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// readAll returns the time of each row, or else the first row that has none.
func (r *timeReader) readAll(rows []*usageRow) (times []time.Time, unread *usageRow) {
	for _, row := range rows {
		t, ok := r.read(row.stamp)
		if !ok {
			return nil, row
		}
		times = append(times, t)
	}
	return times, nil
}

// readTimes sets the time of every row, and reports whether times are finer than days.
func (t *table) readTimes() (hasClock bool, err error) {
	var rows []*usageRow
	// opens marks the first of each session's rows.
	var opens []bool
	for _, s := range t.sessions {
		start := len(rows)
		for i := range s.rows {
			if s.rows[i].stamp != "" {
				rows, opens = append(rows, &s.rows[i]), append(opens, len(rows) == start)
			}
		}
	}
	times, hasClock := numericTimes(rows, t.milliseconds)
	if times == nil {
		if times, hasClock, err = writtenTimes(rows, opens); err != nil {
			return false, err
		}
	}
	for i, row := range rows {
		row.At = times[i]
		if row.zoneName() != rows[0].zoneName() {
			return false, timeError(row, "is in another time zone than the first row, and a zone's letters do not give its offset")
		}
	}
	// A row with no time stays with its neighbour.
	for _, s := range t.sessions {
		var at time.Time
		if i := slices.IndexFunc(s.rows, func(row usageRow) bool { return row.stamp != "" }); i >= 0 {
			at = s.rows[i].At
		}
		for i := range s.rows {
			if s.rows[i].stamp == "" {
				s.rows[i].At = at
			}
			at = s.rows[i].At
		}
	}
	return hasClock, nil
}

// zoneName is the abbreviation of a time zone that has no offset beside it, as in "10:00 CST". Those are ambiguous,
// so the time is read as one with no zone, whatever the zone of this machine.
func (row *usageRow) zoneName() string {
	if name, offset := row.At.Zone(); offset == 0 && name != "UTC" && name != "GMT" && strings.HasSuffix(strings.ToUpper(row.stamp), name) &&
		!strings.Contains(row.stamp, "+") {
		return name
	}
	return ""
}

func writtenTimes(rows []*usageRow, opens []bool) (times []time.Time, hasClock bool, err error) {
	american := &timeReader{dates: slices.Concat(plainDates, monthFirst)}
	european := &timeReader{dates: slices.Concat(plainDates, dayFirst)}
	times, unread := american.readAll(rows)
	if unread == nil && !slices.ContainsFunc(american.layouts, func(layout string) bool { return strings.HasPrefix(layout, "1") }) {
		return times, american.hasClock, nil
	}
	others, otherUnread := european.readAll(rows)
	switch {
	case unread != nil && otherUnread != nil:
		if otherUnread.line > unread.line {
			unread = otherUnread
		}
		return nil, false, timeError(unread, "cannot be read as a date and time")
	case unread != nil:
		return others, european.hasClock, nil
	case otherUnread == nil:
		// Only the gaps within a session matter, and on one day they are the same either way.
		for i := range rows {
			if !opens[i] && times[i].Sub(times[i-1]) != others[i].Sub(others[i-1]) {
				return nil, false, timeError(rows[i], "may have the day or the month first")
			}
		}
	}
	return times, american.hasClock, nil
}

func timeError(row *usageRow, problem string) error {
	value := "the time"
	if isFigure(row.stamp) {
		value = strconv.Quote(row.stamp)
	}
	return fmt.Errorf("line %d: %s %s: write times such as 2026-03-01 14:05:09", row.line, value, problem)
}

// numericTimes reads a column of numbers: Unix times in any unit, a spreadsheet's
// days, or seconds from any start. It returns nil if some time is no number.
func numericTimes(rows []*usageRow, milliseconds bool) (times []time.Time, hasClock bool) {
	// Spreadsheets count days from 1900. These are the years 2009 to 2091.
	const firstDay, lastDay, unixDay = 40_000, 70_000, 25_569
	numbers := make([]float64, len(rows))
	areDays, areWhole, areDigitDates := !milliseconds, true, true
	for i, row := range rows {
		n, err := strconv.ParseFloat(strings.Replace(row.stamp, ",", ".", 1), 64)
		if err != nil || !(n >= 0 && n < math.MaxInt64) {
			return nil, false
		}
		numbers[i] = n
		areDays, areWhole = areDays && n >= firstDay && n < lastDay, areWhole && n == math.Trunc(n)
		areDigitDates = areDigitDates && len(row.stamp) == len("20060102") && strings.HasPrefix(row.stamp, "20")
	}
	if areDigitDates && areWhole {
		return nil, false
	}
	for _, n := range numbers {
		switch {
		case areDays:
			times = append(times, time.Unix(int64(math.Round((n-unixDay)*24*60*60)), 0))
		case milliseconds:
			times = append(times, time.Unix(0, 0).Add(input.FromMilliseconds(n)))
		default:
			times = append(times, input.UnixTime(n))
		}
	}
	return times, !areDays || !areWhole
}
