package tune

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
)

// searchSparsely finds the answers on a grid that is too large to replay whole.
//
// A policy declares first the key that trades cost against lost context. So on each line of the grid along that key, an
// answer lies where a bound is only just met: the reference's loss, or the earliest trigger. Secants find that place in
// two or three replays. The search starts on the line of the policy's defaults, and moves to a neighbouring line for
// as long as that has a cheaper answer. Where the answer turns out unsafe, more of its line is replayed.
func (s *search) searchSparsely(ctx context.Context) error {
	// A few settings along the whole line show the reader what the trade looks like.
	line := lineThrough(s.space.axes, s.defaultCell())
	last := len(line) - 1
	shown := []int{s.defaultCell(), line[last*3/4], line[last]}
	if !s.takesRatio() { // the lowest ratios are the slowest to replay, and too early to be an answer
		shown = append(shown, line[0], line[last/4])
	}
	if err := s.addCells(ctx, shown); err != nil {
		return err
	}
	var recommended *row
	for _, reference := range s.references {
		if isClairvoyant(reference.Policy) {
			continue
		}
		found, err := s.follow(ctx, s.defaultCell(), &goal{excess: func(r *row) float64 {
			return judge.Loss.Difference(reference.scores, r.scores).Change
		}})
		if err != nil {
			return err
		}
		recommended = cmp.Or(recommended, found)
	}
	if recommended == nil || recommended.Early { // whatever is cheaper compacts earlier still
		return nil
	}
	_, err := s.follow(ctx, recommended.cell, &goal{excess: s.earliness})
	return err
}

// goal is a bound, within which the cheapest setting is sought.
type goal struct {
	// excess is how far a row is beyond the bound. It is 0 or less within it.
	excess func(*row) float64
	// slope is what a step along the first axis last added to the excess.
	slope float64
}

// compare puts first the row that is nearer to meeting the goal, and then the cheaper one.
func (g *goal) compare(a, b *row) int {
	return cmp.Or(cmp.Compare(max(0, g.excess(a)), max(0, g.excess(b))), cmp.Compare(a.Cost, b.Cost))
}

// defaultCell is the one nearest to the untuned policy.
func (s *search) defaultCell() int {
	defaults := settings{}
	for _, setting := range s.policy.Settings() {
		defaults[setting.Key] = setting.Value
	}
	if s.takesRatio() { // these two may be stated in other terms than their axes
		keep := s.policy.Fold.Keep
		defaults["ratio"] = ratioOf(s.table.untuned.Trigger, s.window)
		defaults["keep"] = strconv.Itoa(max(keep.Min, min(units.Share(keep.Share, s.window), cmp.Or(keep.Max, s.window))))
	}
	cell := 0
	for i, axis := range s.space.axes {
		usual, _ := units.ParseQuantity(defaults[axis.Key]) // words count as 0, and so go by their spelling
		distance := func(value string) float64 {
			number, _ := units.ParseQuantity(value)
			return math.Abs(number - usual)
		}
		place := slices.Index(axis.Values, defaults[axis.Key])
		if place < 0 {
			place = slices.Index(axis.Values, slices.MinFunc(axis.Values, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) }))
		}
		cell, _ = move(s.space.axes, cell, i, place)
	}
	return cell
}

// follow searches the line through a cell, and then its neighbours along each other axis. It returns the best row, or nil.
func (s *search) follow(ctx context.Context, start int, g *goal) (*row, error) {
	axes := s.space.axes
	best, err := s.searchLine(ctx, start, g)
	if best == nil || err != nil {
		return nil, err
	}
	for axis := 1; axis < len(axes); axis++ {
		for _, step := range []int{1, -1} {
			from := best
			if best, err = s.descend(ctx, from, axis, step, g); err != nil {
				return nil, err
			}
			if best != from {
				break
			}
		}
	}
	s.table.mark(best)
	if !best.Safe && g.excess(best) <= 0 {
		err = s.addCells(ctx, s.near(best.cell))
	}
	return best, err
}

// near lists the cells of a line that may be safe where one is not. A ratio fails by being too close to the window, or too close
// to the tail, so a safe one is within a step or two. Nothing is known of a policy's own keys.
func (s *search) near(cell int) []int {
	if !s.takesRatio() {
		return lineThrough(s.space.axes, cell)
	}
	var cells []int
	for _, steps := range []int{-2, -1, 1} {
		to, _ := move(s.space.axes, cell, 0, steps)
		cells = append(cells, to)
	}
	return cells
}

// descend steps from line to line along an axis, for as long as each has a better row than the last.
func (s *search) descend(ctx context.Context, best *row, axis, step int, g *goal) (*row, error) {
	for {
		cell, inside := move(s.space.axes, best.cell, axis, step)
		if !inside {
			return best, nil
		}
		next, err := s.searchLine(ctx, cell, g)
		if next == nil || err != nil || g.compare(next, best) >= 0 {
			return best, err
		}
		best = next
	}
}

// searchLine replays cells of the line through one, until two neighbours lie on either side of the bound, or an end of
// the line is reached. It returns the line's best row, or nil if the policy can take none of its settings.
func (s *search) searchLine(ctx context.Context, cell int, g *goal) (*row, error) {
	line := lineThrough(s.space.axes, cell)
	tried := map[int]bool{}
	var rows []*row
	for next := []int{cell}; ; next = s.guesses(rows, line, g) {
		i := slices.IndexFunc(next, func(cell int) bool { return !tried[cell] })
		if i < 0 {
			break
		}
		tried[next[i]] = true
		if err := s.addCells(ctx, next[i:i+1]); err != nil {
			return nil, err
		}
		rows = s.table.rowsAt(line)
	}
	if len(rows) == 0 {
		return nil, nil //nolint:nilnil // a line may be empty
	}
	return slices.MinFunc(rows, g.compare), nil
}

// probeSteps is how far from the first cell the second lies, when no slope is known: enough for the trend to outweigh scatter.
const probeSteps = 2

// guesses lists the cells of a line that are worth replaying next, the likeliest first. rows are those that it has, in order.
func (s *search) guesses(rows []*row, line []int, g *goal) []int {
	place := func(r *row) float64 { return float64(slices.Index(line, r.cell)) }
	at := func(place float64) int { return line[int(max(0, min(place, float64(len(line)-1))))] }
	if len(rows) == 0 {
		return line
	}
	nearest := slices.SortedStableFunc(slices.Values(rows), func(a, b *row) int {
		return cmp.Compare(math.Abs(g.excess(a)), math.Abs(g.excess(b)))
	})
	for i := 1; i < len(rows); i++ {
		if (g.excess(rows[i-1]) <= 0) != (g.excess(rows[i]) <= 0) { // the bound lies between these two
			nearest = rows[i-1 : i+1]
			break
		}
	}
	if len(nearest) > 1 {
		g.slope = (g.excess(nearest[1]) - g.excess(nearest[0])) / (place(nearest[1]) - place(nearest[0]))
	}
	switch from := place(nearest[0]); {
	case g.slope == 0 && len(rows) == 1 && from < probeSteps:
		return []int{at(from + probeSteps)}
	case g.slope == 0 && len(rows) == 1:
		return []int{at(from - probeSteps)}
	case g.slope == 0:
		return []int{line[0], line[len(line)-1]}
	default:
		bound := from - g.excess(nearest[0])/g.slope
		return []int{at(math.Round(bound)), at(math.Floor(bound)), at(math.Ceil(bound))}
	}
}
