package backend

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Coding the literals would cost an import more time than it saves room.
// The options are constant and valid, so neither constructor can fail.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2),
			zstd.WithNoEntropyCompression(true),
			zstd.WithWindowSize(1<<18), zstd.WithEncoderCRC(false))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil)
		return d
	})
)

// Compress returns text as one zstd frame. The frame has no checksum of its own.
func Compress(text []byte) []byte {
	return encoder().EncodeAll(text, make([]byte, 0, len(text)/3))
}

// Decompress undoes [Compress].
func Decompress(frame []byte) ([]byte, error) { return decoder().DecodeAll(frame, nil) }

// Lines splits text after each newline, and leaves the newlines out.
func Lines(text []byte) (lines [][]byte) {
	for line := range bytes.Lines(text) {
		lines = append(lines, bytes.TrimSuffix(line, []byte("\n")))
	}
	return lines
}
