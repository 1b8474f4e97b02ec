package schema

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/mapper"
)

// notClients has the folders whose code names methods, and calls none as part of steno.
var notClients = []string{"examples", "internal/capture", "internal/corpus", "mapper", "rollout", "schema"}

// inspectClients shows visit the syntax of all other code but the tests.
func inspectClients(t *testing.T, visit func(file string, n ast.Node)) {
	t.Helper()
	root := testenv.Root(t)
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && (slices.Contains(notClients, path) || path != "." && strings.HasPrefix(d.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, path), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for n := range ast.Preorder(file) {
			visit(path, n)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// literal returns the text of a string literal, and "" for any other node.
func literal(n ast.Node) string {
	if lit, ok := n.(*ast.BasicLit); ok && lit.Kind == token.STRING {
		return must(strconv.Unquote(lit.Value))
	}
	return ""
}

// sentInPlace returns the method of a call such as Call(ctx, "method", object{…}), and the names in its params.
func sentInPlace(n ast.Node) (method string, names []string) {
	call, ok := n.(*ast.CallExpr)
	if !ok {
		return "", nil
	}
	for i := 1; i < len(call.Args); i++ {
		params, ok := call.Args[i].(*ast.CompositeLit)
		if !ok {
			continue
		}
		for _, element := range params.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				names = append(names, literal(pair.Key))
			}
		}
		return literal(call.Args[i-1]), names
	}
	return "", nil
}

func TestEveryCallInTheCodeIsChecked(t *testing.T) {
	requests := map[string]bool{}
	for _, version := range versions {
		c := checker{folder: &folder{fsys: os.DirFS(pinnedDir(version)), files: map[string]*document{}}}
		for method := range variants(c.union("ClientRequest"), "method") {
			requests[method] = true
		}
	}
	unmapped := map[string]bool{}
	for _, row := range mapper.Vocabulary() {
		unmapped[row.Name] = row.Sort == codex.Notification && row.Ignored != ""
	}
	// These are named only to opt out of them.
	for _, method := range append(mapper.DeltaMethods(), "rawResponseItem/completed", "turn/diff/updated") {
		delete(unmapped, method)
	}

	named := map[string]bool{}
	inspectClients(t, func(file string, n ast.Node) {
		text := literal(n)
		named[text] = true
		if requests[text] && calls[text] == (call{}) || unmapped[text] && heard[text] == "" {
			t.Errorf("%s uses %s, which calls.go lacks", file, text)
		}
		method, names := sentInPlace(n)
		for _, name := range names {
			if _, checked := shapeOf(calls[method].sends).Members[name]; requests[method] && !checked {
				t.Errorf("%s sends %s in %s, which calls.go lacks", file, name, method)
			}
		}
	})
	for method := range calls {
		if !named[method] {
			t.Errorf("nothing calls %s", method)
		}
	}
}
