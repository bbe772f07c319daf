package policies

// shedImages stops sending the older half of the prompt's images, and reports whether there were any to shed.
// Those of the head and of pending user messages are always sent.
func (c *Conversation[M]) shedImages(history []M) bool {
	l := c.loop
	var holders []HeldMessage
	images := 0
	for _, m := range l.view().Held() {
		if m.Images > 0 && !m.Clipped && m.Index >= l.view().head() && m.Index < l.history.PendingCut() {
			holders = append(holders, m)
			images += m.Images
		}
	}
	if images == 0 || c.Adapter.Clip == nil {
		return false
	}
	event := Event{Kind: ImagesShed, Reason: reasonBytes, Before: l.gauge.Estimate(l.prompt)}
	var last int
	for ; 2*event.Images < images; holders = holders[1:] {
		event.Images += holders[0].Images
		last = holders[0].Index
	}
	c.sendImagesFrom(history, last+1)
	l.emit(event)
	return true
}

// sendImagesFrom makes a message the first, after the head, that is sent with its images.
func (c *Conversation[M]) sendImagesFrom(history []M, first int) {
	from, to := min(first, c.state.ImagesFrom), max(first, c.state.ImagesFrom)
	c.state.ImagesFrom = first
	c.recountImages(history, from, to)
}

// recountImages records which of the messages from up to to have gained or lost their images.
func (c *Conversation[M]) recountImages(history []M, from, to int) {
	measures := map[int]Measure{}
	for i := from; i < to; i++ {
		if m := c.measure(history, i); m.Images != c.loop.view().Message(i).Images {
			measures[i] = m
		}
	}
	c.loop.remeasure(measures)
}

// keepNeededImages follows a change in which messages are always sent with their images:
// user messages that a rewind has left unanswered, and the head.
func (c *Conversation[M]) keepNeededImages(history []M) {
	if pending := c.loop.history.PendingCut(); pending < c.state.ImagesFrom {
		c.sendImagesFrom(history, pending)
	}
	head := c.loop.view().head()
	if head != c.state.Head && c.state.ImagesFrom > 0 {
		c.recountImages(history, 0, c.state.ImagesFrom)
	}
	c.state.Head = head
}
