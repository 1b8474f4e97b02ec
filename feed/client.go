package feed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// A Client reads a feed. It is safe for concurrent use. What the feed refuses is
// an [*Error].
type Client struct {
	// URL is where the feed is mounted, such as "http://127.0.0.1:8080/steno".
	URL string
	// Token is sent as a bearer token, unless it is empty.
	Token string
	// HTTPClient makes the requests; nil means [http.DefaultClient].
	HTTPClient *http.Client
	// Logger is told why a connection is made again; nil is silent.
	Logger *slog.Logger
}

// Threads yields the threads, most recently updated first. It reads a page at a
// time, so one that is written to meanwhile may be left out or come twice. An error
// is the last thing yielded.
func (c *Client) Threads(ctx context.Context) iter.Seq2[store.Thread, error] {
	return func(yield func(store.Thread, error) bool) {
		for cursor := new(""); cursor != nil; {
			var page threadPage
			err := c.get(ctx, threadsRoute+"?cursor="+url.QueryEscape(*cursor), &page)
			if err == nil && page.Threads == nil {
				err = fmt.Errorf("%w: the answer is no page of threads", errProtocol)
			}
			if err != nil {
				yield(store.Thread{}, err)
				return
			}
			for _, t := range page.Threads {
				if !yield(t.Thread, nil) {
					return
				}
			}
			if page.Damaged {
				yield(store.Thread{}, errDamaged)
				return
			}
			cursor = page.Next
		}
	}
}

// History yields a thread's stored envelopes, starting at seq from, with no gap or
// repeat. An error is the last thing yielded. Unlike a store, it has one for an
// unknown thread, and for a from that is negative or past the end.
func (c *Client) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	// Dots are escaped too, or a ServeMux on the way would resolve the id "..".
	route := threadsRoute + "/" + strings.ReplaceAll(url.PathEscape(threadID), ".", "%2E") + "/history?from="
	return func(yield func(envelope.Envelope, error) bool) {
		for next, more := from, true; more; {
			var page historyPage[envelope.Envelope]
			err := c.get(ctx, route+strconv.FormatInt(next, 10), &page)
			if err == nil && !continues(&page, next) {
				err = fmt.Errorf("%w: the answer is not the page of history from seq %d", errProtocol, next)
			}
			if err != nil {
				yield(envelope.Envelope{}, err)
				return
			}
			for _, e := range page.Envelopes {
				if !yield(e, nil) {
					return
				}
			}
			next = page.Next
			more = page.HasMore
		}
	}
}

// continues reports whether page goes on from seq next, and gets further if it says
// that there is more.
func continues(page *historyPage[envelope.Envelope], next int64) bool {
	for _, e := range page.Envelopes {
		if e.Seq != next {
			return false
		}
		next++
	}
	return page.Envelopes != nil && page.Next == next && (len(page.Envelopes) > 0 || !page.HasMore)
}

func (c *Client) get(ctx context.Context, route string, into any) error {
	address, err := c.address(route)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return fmt.Errorf("feed: %w", err)
	}
	request.Header = c.header()
	response, err := cmp.Or(c.HTTPClient, http.DefaultClient).Do(request)
	if err != nil {
		return fmt.Errorf("feed: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refusalIn(response)
	}
	if err := json.NewDecoder(response.Body).Decode(into); err != nil {
		return fmt.Errorf("feed: reading %s: %w", route, err)
	}
	return nil
}

// address does not quote a bad URL, which may be a link with its token.
func (c *Client) address(route string) (string, error) {
	u, err := url.Parse(c.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(c.URL, "?#") {
		return "", errors.New("feed: Client.URL must be an http or https address with no query or fragment")
	}
	if !validToken(c.Token) {
		return "", errToken
	}
	return strings.TrimSuffix(c.URL, "/") + "/" + route, nil
}

func (c *Client) header() http.Header {
	if c.Token == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + c.Token}}
}

// refusalIn returns the error in a response, which may come from a proxy.
func refusalIn(response *http.Response) *Error {
	var body errorBody
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) == nil && body.Error != nil && body.Error.Code != "" {
		return body.Error
	}
	code := codeBadRequest
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		code = codeUnavailable
	}
	return refuse(code, "the answer is %s, and not a feed's", response.Status)
}
