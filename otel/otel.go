// Package otel forwards transcripts to an OpenTelemetry receiver, over OTLP/HTTP.
//
// Give [New] to forward.Follow. Each turn is a trace, with a span for each of the model's
// responses and each tool, by the GenAI conventions. Ids come from the transcript, so a span
// that is sent again has the same.
package otel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/steno/steno/forward"
	"github.com/steno/steno/prices"
)

const (
	tracesPath = "/v1/traces"
	batchBytes = 512 << 10
)

// Options configure an [Exporter].
type Options struct {
	// Header is sent with each request, as for the receiver's authorization.
	Header http.Header
	// Content adds prompts, answers, errors, and tools' arguments and results, each up to 64 KiB.
	Content bool
	// Prices give each response its cost. The default is the built-in ones.
	Prices *prices.List
	// HTTPClient may be nil.
	HTTPClient *http.Client
}

// An Exporter is a [forward.Destination].
type Exporter struct {
	url  string
	opts Options
}

// New returns an exporter to the receiver at address, which is https:// or on loopback.
func New(address string, opts *Options) (*Exporter, error) {
	u, err := forward.ParseAddress(address)
	if err != nil {
		return nil, err
	}
	x := &Exporter{url: strings.TrimSuffix(u.String(), tracesPath) + tracesPath}
	if opts != nil {
		x.opts = *opts
	}
	x.opts.Prices = cmp.Or(x.opts.Prices, prices.BuiltIn())
	x.opts.HTTPClient = forward.HTTPClient(x.opts.HTTPClient)
	return x, nil
}

// Deliver implements [forward.Destination]. It sends each span once the envelope that ends it
// is stored. Its State is the seq at which the oldest span that is still open began.
func (x *Exporter) Deliver(ctx context.Context, t *forward.Transfer) error {
	from, _ := strconv.ParseInt(string(t.State), 10, 64) // without a state, it is the beginning
	err := x.deliver(ctx, t, min(from, t.Delivered))
	if errors.Is(err, errBeganEarlier) {
		return x.deliver(ctx, t, 0)
	}
	return err
}

func (x *Exporter) deliver(ctx context.Context, t *forward.Transfer, from int64) error {
	tracer := newTracer(&t.Thread, &x.opts, from)
	var batch []*trace.Span
	size := 0
	send := func(next int64) error {
		if err := x.send(ctx, t.Thread.Agent, batch); err != nil {
			return err
		}
		batch = nil
		size = 0
		t.Delivered = next
		t.State = strconv.AppendInt(nil, tracer.oldestOpen(next), 10)
		t.Advance(next)
		return nil
	}
	for e, err := range t.History(from) {
		if err != nil {
			return err
		}
		span, err := tracer.add(&e, e.Seq >= t.Delivered)
		if err != nil {
			return err
		}
		if span == nil {
			continue
		}
		batch = append(batch, span)
		size += proto.Size(span)
		if size < batchBytes {
			continue
		}
		if err := send(e.Seq + 1); err != nil {
			return err
		}
	}
	return send(t.Thread.NextSeq)
}

// send exports spans, in halves for as long as they are too large.
func (x *Exporter) send(ctx context.Context, agent string, spans []*trace.Span) error {
	if len(spans) == 0 {
		return nil
	}
	err := x.post(ctx, &collector.ExportTraceServiceRequest{ResourceSpans: []*trace.ResourceSpans{{
		Resource:   &resource.Resource{Attributes: attributes{}.text("service.name", cmp.Or(agent, "agent"))},
		ScopeSpans: []*trace.ScopeSpans{{Scope: &common.InstrumentationScope{Name: "steno"}, Spans: spans}},
	}}})
	if !errors.Is(err, forward.ErrTooLarge) || len(spans) == 1 {
		return err
	}
	if err := x.send(ctx, agent, spans[:len(spans)/2]); err != nil {
		return err
	}
	return x.send(ctx, agent, spans[len(spans)/2:])
}

func (x *Exporter) post(ctx context.Context, export *collector.ExportTraceServiceRequest) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	body, err := proto.Marshal(export)
	if err != nil {
		return fmt.Errorf("%w: %w", forward.ErrRejected, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, x.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, x.opts.Header)
	request.Header.Set("Content-Type", "application/x-protobuf")
	response, err := x.opts.HTTPClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	switch status := response.StatusCode; {
	case err != nil:
		return err
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return forward.ErrUnauthorized
	case status == http.StatusRequestEntityTooLarge:
		return forward.ErrTooLarge
	case status == http.StatusBadRequest:
		return fmt.Errorf("%w: %.200q", forward.ErrRejected, data)
	case status/100 != 2 || strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return fmt.Errorf("%s answers %s, and not as an OTLP receiver does", x.url, response.Status)
	}
	var answer collector.ExportTraceServiceResponse
	if proto.Unmarshal(data, &answer) == nil && answer.GetPartialSuccess().GetRejectedSpans() > 0 {
		return fmt.Errorf("%w: %.200s", forward.ErrRejected, answer.GetPartialSuccess())
	}
	return nil
}
