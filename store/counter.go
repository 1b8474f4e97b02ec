package store

// A Counter is a store that tells what it has added from what it found there. A
// recorder cannot, since Write accepts both alike.
type Counter interface {
	// Added returns how many envelopes this handle's writes have added since it was opened.
	Added() int64
}
