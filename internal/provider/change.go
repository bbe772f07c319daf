package provider

import "strconv"

// ToolEntries is the part of a request's prefix that defines its tools.
func (r *Request) ToolEntries() []Entry {
	return r.Prefix[:max(0, len(r.Prefix)-len(r.System))]
}

// FirstChange names what differs first between the last served call and the next, in the order in which a cache reads them.
// It is empty if the next one only adds to it.
func (r *Request) FirstChange(last *Request) string {
	was, is := last.ToolEntries(), r.ToolEntries()
	samePrefix := last.PrefixID().Hash == r.PrefixID().Hash
	switch shared := CommonStart(last.Entries, r.Entries); {
	case !samePrefix && CommonStart(was, is) < max(len(was), len(is)):
		return "the tools"
	case !samePrefix:
		return "the system prompt"
	case last.Setting != r.Setting:
		return "the settings"
	case shared < len(last.Entries):
		return "message " + strconv.Itoa(last.Entries[shared].Message+1)
	default:
		return ""
	}
}
