package sqlite

import "time"

func init() { busyTimeout = 20 * time.Millisecond }
