// Package apilist holds the module's exported API to api.txt, so that a change to it
// shows in a diff. `make api` rewrites the file.
package apilist

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const root = "../../.."

func TestTheListingIsTheExportedAPI(t *testing.T) {
	var lines []string
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := entry.Name(); {
		case err != nil || path == root:
			return err
		case entry.IsDir() && (name[0] == '.' || slices.Contains([]string{"internal", "cmd", "examples", "testdata"}, name)):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		folder, _ := filepath.Rel(root, filepath.Dir(path))
		for _, line := range exported(file) {
			lines = append(lines, filepath.ToSlash(filepath.Join("steno", folder))+": "+line)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)

	listing := filepath.Join(root, "api.txt")
	if os.Getenv("STENO_UPDATE") != "" {
		if err := os.WriteFile(listing, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(listing)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(want)), "\n"), lines); diff != "" {
		t.Errorf("the exported API has changed; if that is meant, run make api (-listed +found):\n%s", diff)
	}
}

// exported returns a line for each exported name, field and method, which begins with the name.
func exported(file *ast.File) (lines []string) {
	ast.FileExports(file)
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name
			if decl.Recv != nil {
				name = strings.TrimPrefix(text(decl.Recv.List[0].Type), "*") + "." + name
			}
			if token.IsExported(name) {
				lines = append(lines, name+strings.TrimPrefix(text(decl.Type), "func"))
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				lines = append(lines, specLines(decl.Tok, spec)...)
			}
		}
	}
	return lines
}

func specLines(kind token.Token, spec ast.Spec) (lines []string) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for i, name := range spec.Names {
			line := name.Name + " " + kind.String()
			if kind == token.CONST && i < len(spec.Values) {
				line += " = " + text(spec.Values[i])
			}
			lines = append(lines, line)
		}
	case *ast.TypeSpec:
		name := spec.Name.Name
		switch t := spec.Type.(type) {
		case *ast.StructType:
			return append(memberLines(name, t.Fields), name+" struct")
		case *ast.InterfaceType:
			return append(memberLines(name, t.Methods), name+" interface")
		}
		return []string{name + " type " + text(spec.Type)}
	}
	return lines
}

func memberLines(owner string, members *ast.FieldList) (lines []string) {
	for _, member := range members.List {
		if len(member.Names) == 0 {
			lines = append(lines, owner+" embeds "+text(member.Type))
		}
		for _, name := range member.Names {
			lines = append(lines, owner+"."+name.Name+" "+text(member.Type))
		}
	}
	return lines
}

func text(node ast.Node) string {
	var b bytes.Buffer
	_ = printer.Fprint(&b, token.NewFileSet(), node) // a buffer takes all
	return strings.Join(strings.Fields(b.String()), " ")
}
