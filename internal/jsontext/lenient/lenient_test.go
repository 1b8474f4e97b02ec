package lenient_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/jsontext/lenient"
)

type Inner struct {
	N int64 `json:"n"`
}

type outer struct {
	Inner
	S    string      `json:"s"`
	B    bool        `json:"b"`
	P    *int64      `json:"p"`
	List []Inner     `json:"list"`
	Raw  lenient.Raw `json:"raw"`
}

func TestDecode(t *testing.T) {
	for _, tc := range []struct {
		in       lenient.Raw
		want     outer
		mistyped []string
	}{
		{`{"n":1.2e1,"\u0073":"a\n","b":true,"p":0,"list":[{"n":2},null],"raw":[1, 2],"S":"no"}`,
			outer{Inner{12}, "a\n", true, new(int64(0)), []Inner{{2}}, "[1, 2]"}, nil},
		{`{"s":null,"p":null,"raw":null}`, outer{}, nil},
		{`{"n":1.5,"s":1,"p":"1","list":[{"n":"x"},{"n":3}],"b":true}`,
			outer{B: true, List: []Inner{{}, {3}}}, []string{".n", ".s", ".p", ".list[].n"}},
		{`[]`, outer{}, []string{""}},
	} {
		var got outer
		mistyped := lenient.Decode(tc.in, &got)
		if diff := cmp.Diff(tc.want, got) + cmp.Diff(tc.mistyped, mistyped); diff != "" {
			t.Errorf("%s:\n%s", tc.in, diff)
		}
	}
}
