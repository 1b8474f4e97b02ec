package redact_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/steno/steno/redact"
)

// BenchmarkBesideGitleaks counts the files in which each scanner finds a secret. `make
// yardstick` runs it, with gitleaks and its rules in STENO_GITLEAKS and STENO_GITLEAKS_RULES.
func BenchmarkBesideGitleaks(b *testing.B) {
	rules, err := os.ReadFile(os.Getenv("STENO_GITLEAKS_RULES"))
	if err != nil {
		b.Skip("run make yardstick: ", err)
	}
	own, byShape, byName := b.TempDir(), b.TempDir(), b.TempDir()
	write := func(folder, name, text string) {
		if err := os.WriteFile(filepath.Join(folder, name+".txt"), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for i, c := range secrets {
		write(own, fmt.Sprint(c.kind, i), c.before+c.secret+c.after)
	}
	source := rand.New(rand.NewPCG(1, 1))
	for _, rule := range regexp.MustCompile(`(?m)^id = "(.*)"\n.*\nregex = '''(.*)'''`).FindAllStringSubmatch(string(rules), -1) {
		tree, err := syntax.Parse(rule[2], syntax.Perl)
		if err != nil {
			b.Fatal(err)
		}
		folder := byShape
		if strings.Contains(rule[2], `[\w.-]{0,50}?`) { // a vendor's name, "=", and any random text
			folder = byName
		}
		write(folder, rule[1], sample(tree.Simplify(), source))
	}
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	for _, set := range [][2]string{
		{"OwnCases", own}, {"GitleaksShapes", byShape}, {"GitleaksNames", byName},
		{"Transcripts", "../testdata/golden"}, {"GoSource", filepath.Join(strings.TrimSpace(string(goroot)), "src")},
	} {
		b.Run(set[0], func(b *testing.B) { compare(b, set[1]) })
	}
}

func compare(b *testing.B, folder string) {
	report, err := exec.Command(os.Getenv("STENO_GITLEAKS"), "dir", folder, "--exit-code=0", "--report-format=json", "--report-path=-").Output()
	var findings []struct{ File string }
	if err != nil || json.Unmarshal(report, &findings) != nil {
		b.Fatalf("gitleaks: %v: %.200s", err, report)
	}
	byGitleaks := map[string]bool{}
	for _, f := range findings {
		byGitleaks[f.File] = true
	}
	counts := map[string]float64{"files": 0, "both": 0, "steno-only": 0, "gitleaks-only": 0}
	r := redact.New()
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		who := map[[2]bool]string{{true, true}: "both", {true, false}: "steno-only", {false, true}: "gitleaks-only"}[[2]bool{r.Text(string(data)) != string(data), byGitleaks[path]}]
		counts["files"]++
		if who != "" {
			counts[who]++
		}
		if testing.Verbose() && strings.HasSuffix(who, "only") {
			fmt.Println(who, path)
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	for unit, n := range counts {
		b.ReportMetric(n, unit)
	}
}

// sample returns printable text that re matches.
func sample(re *syntax.Regexp, source *rand.Rand) string {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(re.Rune))
		}
		return string(re.Rune)
	case syntax.OpCharClass:
		var printable []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for r := max(re.Rune[i], ' '); r <= min(re.Rune[i+1], '~'); r++ {
				printable = append(printable, r)
			}
		}
		if len(printable) == 0 {
			return string(re.Rune[0])
		}
		return string(printable[source.IntN(len(printable))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpAlternate:
		return sample(re.Sub[0], source)
	case syntax.OpStar, syntax.OpQuest:
		return ""
	}
	var text strings.Builder
	for _, sub := range re.Sub {
		text.WriteString(sample(sub, source))
	}
	return text.String()
}
