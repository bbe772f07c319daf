package need

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// sighting is a message at one call.
type sighting struct {
	*session.Message
	age int
}

// density is the needs of a message for each token that it takes.
func (model *Model) density(s sighting) float64 {
	return model.Rate(&s.Measure, s.age) / float64(max(1, s.Size))
}

// observations is what sessions show of the messages that a policy could remove.
type observations struct {
	// carried is one in every stride of them, at each call.
	carried []sighting
	// calls has, for each need of each call, the messages that could meet it.
	calls [][][]sighting
}

// stride thins out the millions of sightings. A prime does not fall in step with the rounds.
const stride = 31

// observe leaves out what a recorded compaction had removed: the agent could not have needed that.
func observe(sessions []*transcript.Session) *observations {
	o := &observations{}
	seen := 0
	for _, s := range sessions {
		var firstCall []int
		oldest := 0
		for c, call := range s.Calls {
			if slices.ContainsFunc(s.Compactions, func(k session.Compaction) bool { return k.Call == c }) {
				oldest = len(firstCall)
			}
			for len(firstCall) < call.Messages {
				firstCall = append(firstCall, c)
			}
			sight := func(i int) sighting { return sighting{&s.Messages[i], c - firstCall[i] + 1} }
			for i := oldest; i < call.Messages; i++ {
				if seen++; seen%stride == 0 && !alwaysKept(sight(i)) {
					o.carried = append(o.carried, sight(i))
				}
			}
			var needs [][]sighting
			for _, indexes := range call.Needs {
				var holders []sighting
				for _, i := range indexes {
					if int(i) >= oldest {
						holders = append(holders, sight(int(i)))
					}
				}
				if len(holders) > 0 && !slices.ContainsFunc(holders, alwaysKept) {
					needs = append(needs, holders)
				}
			}
			o.calls = append(o.calls, needs)
		}
	}
	return o
}

func alwaysKept(s sighting) bool { return s.Role == estimator.User || s.age <= Recent }

// needed lists the messages that one call depends on: for each need, the holder that would be removed last.
func needed(needs [][]sighting, density func(sighting) float64) []sighting {
	var last []sighting
	for _, holders := range needs {
		holder := slices.MaxFunc(holders, func(a, b sighting) int { return cmp.Compare(density(a), density(b)) })
		if !slices.Contains(last, holder) {
			last = append(last, holder)
		}
	}
	return last
}

// prior is where the fit starts, and what a class with few needs stays near.
var prior = Law{Rate: 0.001, Size: 0.6, Age: -1.2}

// fit is a Poisson regression for each class, by Newton's method.
//
// Which holder a need counts for depends on the model itself, so that is decided anew at each step.
// A call is lost once, however many messages it lacks, so those share one count.
func fit(o *observations) Model {
	const (
		steps = 8
		// damping keeps a step from overshooting while the holders still change.
		damping = 0.7
		// priorWeight is the say of the prior, in needs.
		priorWeight = 10
	)
	var model Model
	for c := range model {
		model[c] = prior
	}
	for range steps {
		var gradient [classes]*mat.VecDense
		var curvature [classes]*mat.SymDense
		for c, law := range model {
			gradient[c] = mat.NewVecDense(3, []float64{math.Log(prior.Rate / law.Rate), prior.Size - law.Size, prior.Age - law.Age})
			gradient[c].ScaleVec(priorWeight, gradient[c])
			curvature[c] = mat.NewSymDense(3, []float64{priorWeight, 0, 0, 0, priorWeight, 0, 0, 0, priorWeight})
		}
		for _, needs := range o.calls {
			messages := needed(needs, model.density)
			for _, s := range messages {
				c := classOf(&s.Measure)
				gradient[c].AddScaledVec(gradient[c], 1/float64(len(messages)), features(s))
			}
		}
		for _, s := range o.carried {
			c, expected := classOf(&s.Measure), stride*model.Rate(&s.Measure, s.age)
			gradient[c].AddScaledVec(gradient[c], -expected, features(s))
			curvature[c].SymRankOne(curvature[c], expected, features(s))
		}
		for c := range model {
			var step mat.VecDense
			if err := step.SolveVec(curvature[c], gradient[c]); err != nil {
				panic(err) // the prior makes it solvable
			}
			model[c].Rate *= math.Exp(damping * step.AtVec(0))
			model[c].Size += damping * step.AtVec(1)
			model[c].Age += damping * step.AtVec(2)
		}
	}
	return model
}

func features(s sighting) *mat.VecDense {
	logSize, logAge := logs(&s.Measure, s.age)
	return mat.NewVecDense(3, []float64{1, logSize, logAge})
}
