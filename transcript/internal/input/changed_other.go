//go:build !unix

package input

func changeTime(string) int64 { return 0 }
