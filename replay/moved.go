package replay

import "github.com/ctxbench/ctxbench/internal/bench"

// Bench has moved to package bench, and stays only until its last caller follows.
type Bench = bench.Bench

// Completed is bench.Completed.
const Completed = bench.Completed

// Prepare is bench.Prepare.
var Prepare = bench.Prepare
