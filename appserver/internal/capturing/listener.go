package capturing

import (
	"cmp"
	"fmt"

	"github.com/steno/steno/appserver/internal/rpc"
)

// Around returns a listener that shows l all that it is shown, and captures it too.
func (w *Writer) Around(l rpc.Listener) rpc.Listener {
	return rpc.Listener{
		Received: func(message []byte) error { return cmp.Or(failed(w.Line(Recv, message)), l.Received(message)) },
		Skipped:  func(cause error) error { return cmp.Or(failed(w.Skipped(Recv, cause)), l.Skipped(cause)) },
		Ended:    func() error { return cmp.Or(failed(w.End(Send)), failed(w.End(Recv)), l.Ended()) },
		Sent:     func(message []byte) error { return cmp.Or(failed(w.Line(Send, message)), l.Sent(message)) },
		Asked:    l.Asked,
	}
}

func failed(err error) error {
	if err != nil {
		return fmt.Errorf("the capture has failed: %w", err)
	}
	return nil
}
