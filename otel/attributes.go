package otel

import (
	"strings"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
)

const maxText = 64 << 10

// attributes is a span's list. Its methods leave out what is empty or unknown.
type attributes []*common.KeyValue

// valid returns text as protobuf takes it, and no longer than maxText.
func valid(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxText)], "\uFFFD") }

func (a attributes) text(key, value string) attributes { return a.whole(key, valid(value)) }

// whole is text for JSON, which must not be cut.
func (a attributes) whole(key, value string) attributes {
	return a.with(value != "", key, &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: value}})
}

func (a attributes) number(key string, n int64) attributes {
	return a.with(true, key, &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: n}})
}

func (a attributes) dollars(key string, amount float64, known bool) attributes {
	return a.with(known, key, &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: amount}})
}

func (a attributes) flag(key string, set bool) attributes {
	return a.with(set, key, &common.AnyValue{Value: &common.AnyValue_BoolValue{BoolValue: true}})
}

func (a attributes) with(wanted bool, key string, value *common.AnyValue) attributes {
	if !wanted {
		return a
	}
	return append(a, &common.KeyValue{Key: key, Value: value})
}
