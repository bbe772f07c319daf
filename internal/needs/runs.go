package needs

import "math/bits"

// The classes of the bytes that identifiers are made of.
const (
	lower = 1 << iota
	upper
	digit
	underscore
	dot
	dash
	slash

	letter    = lower | upper
	wordClass = letter | digit | underscore
)

var classes = func() (table [256]uint8) {
	for c := range byte(26) {
		table['a'+c], table['A'+c] = lower, upper
	}
	for c := range byte(10) {
		table['0'+c] = digit
	}
	table['_'], table['.'], table['-'], table['/'], table['\\'] = underscore, dot, dash, slash, slash
	return table
}()

// A run is a stretch of bytes that all have a class. Most runs are short, or are plain words such as "Return" and "well-known.",
// and hold no identifier. To pass over those without a branch for each, text is taken a window at a time, as masks that have
// a bit for each byte.
const windowBytes = 64

// span is where a run starts and ends.
type span struct{ start, end int }

// appendRuns lists the runs in one window of text that may hold an identifier.
// The window starts at offset, which is not within a run. It also returns where the next window starts.
func appendRuns(runs []span, text string, offset int) ([]span, int) {
	var window [windowBytes]byte
	copy(window[:], text[offset:])
	inRun, letters, notSmall, separators := masksOf(&window)
	if inRun == 1<<windowBytes-1 {
		return appendLongRun(runs, text, offset)
	}
	// An end is the bit after a run. Adding a bit within the run carries to there.
	endsOfRunsWith := func(marks uint64) uint64 { return (inRun + marks) &^ inRun }
	twoBefore := inRun << 1 & (inRun << 2)
	fourBefore := twoBefore & (twoBefore << 2) // minIdentifier
	sixBefore := fourBefore & (twoBefore << 4) // minNumber
	firstLetters := letters &^ (inRun << 1)
	ends := endsOfRunsWith(notSmall&^firstLetters|separators&(inRun>>1)) & (endsOfRunsWith(letters)&fourBefore | sixBefore)
	for ; ends != 0; ends &= ends - 1 {
		end := bits.TrailingZeros64(ends)
		start := bits.Len64(^inRun & (1<<end - 1))
		runs = append(runs, span{offset + start, offset + end})
	}
	// A run that reaches the end of the window opens the next one.
	return runs, offset + bits.Len64(^inRun)
}

// appendLongRun takes a run that fills a window.
func appendLongRun(runs []span, text string, start int) ([]span, int) {
	end := start
	for end < len(text) && classes[text[end]] != 0 {
		end++
	}
	if end-start <= maxIdentifier {
		runs = append(runs, span{start, end})
	}
	return runs, end
}

// maskClasses are the classes that each mask stands for.
var maskClasses = [...]uint8{wordClass | dot | dash | slash, letter, upper | digit | underscore, dot | slash}

// maskBits has, for each byte, a lane of 16 bits for each mask. The lowest bit of a lane is set if the byte is in that mask.
var maskBits = func() (table [256]uint64) {
	for c, class := range classes {
		for lane, wanted := range maskClasses {
			if class&wanted != 0 {
				table[c] |= 1 << (16 * lane)
			}
		}
	}
	return table
}()

// masksOf returns the masks of a window, in the order of maskClasses.
func masksOf(window *[windowBytes]byte) (inRun, letters, notSmall, separators uint64) {
	const lane = 1<<16 - 1
	t := &maskBits
	four := func(b []byte) uint64 { return t[b[0]] + 2*t[b[1]] + 4*(t[b[2]]+2*t[b[3]]) }
	for i := windowBytes - 16; i >= 0; i -= 16 {
		b := (*[16]byte)(window[i:])
		lanes := four(b[:]) | four(b[4:])<<4 | four(b[8:])<<8 | four(b[12:])<<12
		inRun, letters = inRun<<16|lanes&lane, letters<<16|lanes>>16&lane
		notSmall, separators = notSmall<<16|lanes>>32&lane, separators<<16|lanes>>48
	}
	return inRun, letters, notSmall, separators
}
