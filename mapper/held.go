package mapper

const (
	// maxHeld bounds the weight of all threads' open items, unless four items of
	// Options.ItemBytes weigh more.
	maxHeld = 128 << 20
	// itemWeight is about what an open item takes besides its content.
	itemWeight = 2 << 10
)

// weigh brings m.held up to date with an item that has changed.
func (m *Mapper) weigh(it *item) {
	weight := 0
	if !it.finished {
		weight = itemWeight + it.startSize
	}
	if s := it.streams; s != nil {
		weight += len(s.main.Text) + len(s.summary.Text)
	}
	m.held = m.held + weight - it.weight
	it.weight = weight
}

// shed closes items as partial once they weigh too much, those of the least
// recently active threads first. It frees a quarter, so that it is seldom needed.
func (m *Mapper) shed() {
	quarter := max(maxHeld/4, m.opts.ItemBytes)
	if m.held/4 <= quarter {
		return
	}
	for element := m.open.Front(); element != nil && m.held/3 > quarter; element = element.Next() {
		m.closeItems(element.Value.(*thread), func(*item) bool { return m.held/3 > quarter })
	}
}
