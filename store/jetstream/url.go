package jetstream

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

var (
	streamName = regexp.MustCompile(`^[\w-]{0,200}$`)
	// errURL quotes nothing, since any piece of a bad URL may be a secret.
	errURL = errors.New("the NATS URL is not of the form nats://[USER:PASSWORD@]HOST[:PORT][,HOST…][?stream=NAME&replicas=N]; " +
		"percent-encode any of / ? # , % in a password or token")
)

// An address is where the servers are: with credentials for the client, and
// without them for people.
type address struct{ servers, hosts string }

// parseURL moves the parameters of text into o, and checks o. The first host's
// scheme and credentials hold for those that have none.
func parseURL(text string, o *Options) (address, error) {
	list, query, _ := strings.Cut(text, "?")
	params, err := url.ParseQuery(query)
	if err != nil || strings.Contains(query, "@") || strings.Contains(text, "#") {
		return address{}, errURL
	}
	var servers, hosts []string
	first := &url.URL{Scheme: "nats"}
	for i, server := range strings.Split(list, ",") {
		server = strings.TrimSpace(server)
		named := strings.Contains(server, "://")
		if !named {
			server = first.Scheme + "://" + server
		}
		u, err := url.Parse(strings.TrimSuffix(server, "/"))
		if err != nil || u.Hostname() == "" || u.Path != "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return address{}, errURL
		}
		if i == 0 {
			first = u
		} else if !named && u.User != nil {
			return address{}, errURL // a comma in a secret
		}
		u.User = cmp.Or(u.User, first.User)
		// The client splits at commas, which String leaves as they are.
		servers = append(servers, strings.ReplaceAll(u.String(), ",", "%2C"))
		hosts = append(hosts, u.Host)
	}
	for name := range params {
		switch name {
		case "stream":
			o.Stream = params.Get(name)
		case "replicas":
			o.Replicas, err = strconv.Atoi(params.Get(name))
			if err != nil {
				o.Replicas = -1
			}
		case "domain":
			o.Domain = params.Get(name)
		case "max_bytes":
			size, err := humanize.ParseBytes(params.Get(name))
			if err != nil || size == 0 || size > math.MaxInt64 {
				return address{}, errors.New("max_bytes must be a size, such as 10GiB")
			}
			o.MaxBytes = int64(size)
		default:
			return address{}, fmt.Errorf("the NATS URL takes the parameters stream, replicas, max_bytes and domain, not %q", name)
		}
	}
	if o.Replicas < 0 || o.Replicas > 5 {
		return address{}, errors.New("replicas must be a number from 1 to 5")
	}
	if !streamName.MatchString(o.Stream) {
		return address{}, fmt.Errorf("the stream's name %q must be at most 200 letters, digits, '-' and '_'", o.Stream)
	}
	if !streamName.MatchString(o.Domain) {
		return address{}, fmt.Errorf("the domain %q must be letters, digits, '-' and '_'", o.Domain)
	}
	return address{strings.Join(servers, ","), strings.Join(hosts, ",")}, nil
}
