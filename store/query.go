package store

import (
	"slices"
	"strings"
	"time"
)

// A Query selects the threads that match all of its fields. The zero value selects all.
type Query struct {
	// Prefix is what the id begins with.
	Prefix string
	// ParentID selects the sub-agents and forks of one thread.
	ParentID string
	// Since and Until select the threads that were in use at some time from Since up to,
	// and not including, Until.
	Since, Until time.Time
	// Project is a thread's project or its last parts ("acme/shop" or "shop" for
	// "github.com/acme/shop"), or a folder that the thread ran in or under.
	Project string
	Agent   string
	// Model is one that the thread started with or was billed for.
	Model  string
	Labels map[string]string
	// After continues a listing after this thread. Only its ID and Updated count.
	After *Thread
}

// Matches reports whether q selects t, After aside.
func (q *Query) Matches(t *Thread) bool {
	for key, value := range q.Labels {
		if t.Labels[key] != value {
			return false
		}
	}
	return strings.HasPrefix(t.ID, q.Prefix) &&
		(q.ParentID == "" || t.ParentID == q.ParentID) &&
		(q.Since.IsZero() || !t.Updated.Before(q.Since)) &&
		(q.Until.IsZero() || t.Created.Before(q.Until)) &&
		(q.Project == "" || t.inProject(q.Project)) &&
		(q.Agent == "" || t.Agent == q.Agent) &&
		(q.Model == "" || t.Model == q.Model || slices.Contains(t.Models, q.Model))
}

func (t *Thread) inProject(name string) bool {
	slashed := func(path string) string { return strings.TrimSuffix(strings.ReplaceAll(path, `\`, "/"), "/") + "/" }
	name = slashed(ProjectOf(name))
	return strings.HasSuffix("/"+slashed(t.Project), "/"+name) || t.Cwd != "" && strings.HasPrefix(slashed(t.Cwd), name)
}

// ProjectOf returns the project of a git remote, the same however it is reached:
// "github.com/acme/shop" for "git@github.com:acme/shop.git". A path stays as it is.
func ProjectOf(remote string) string {
	_, address, isURL := strings.Cut(remote, "://")
	if !isURL {
		address = remote
	}
	host, path, _ := strings.Cut(address, "/")
	if at := strings.LastIndex(host, "@"); at >= 0 {
		host = host[at+1:]
	} else if !isURL {
		return remote
	}
	host, afterColon, _ := strings.Cut(host, ":")
	if !isURL { // what follows the colon is no port
		path = strings.Trim(afterColon+"/"+path, "/")
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(host)+"/"+path, "/"), ".git")
}
