//go:build unix

package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
)

var updateManual = flag.Bool("update-manual", false, "write what the manual's examples print into its pages")

var (
	shownCommand = regexp.MustCompile("(?s)```console\n\\$ lockbench((?:[^\n]*\\\\\n)*[^\n]*)\n(.*?)```")
	verdictRow   = regexp.MustCompile(`(?m)^[a-z][a-z-]*( +(safe|UNSAFE|STUCK|overlap|kept|BROKEN))+`)
	leftOut      = regexp.MustCompile(`(?m)^\.\.\.$`)
	measured     = regexp.MustCompile(`\S*\d\S*`)
)

func manualPages() []string {
	pages, _ := filepath.Glob("../docs/*.md") // fails only for a malformed pattern
	return append(pages, "../README.md")
}

func prepareAsTyped(t *testing.T, line string) *command {
	t.Helper()
	words, err := shlex.Split(strings.ReplaceAll(line, "\\\n", " "))
	if err != nil {
		t.Fatal(err)
	}
	return prepare(t, "", words...).with("COLUMNS=110")
}

func verdictsIn(output string) (rows []string) {
	for _, row := range verdictRow.FindAllString(output, -1) {
		rows = append(rows, strings.Join(strings.Fields(row), " "))
	}
	return rows
}

// opening tells a report's paragraphs apart by their first words, whatever was measured.
// It takes four to tell a table of counts from that of the speeds.
func opening(paragraph string) string {
	line, _, _ := strings.Cut(paragraph, "\n")
	words := strings.Fields(measured.ReplaceAllString(line, "N"))
	return strings.Join(words[:min(4, len(words))], " ")
}

// excerpt has the paragraphs of the output that a page shows, with "..." for those that it leaves
// out, and the openings of those that the output lacks.
func excerpt(output, shown string) (text string, missing []string) {
	rest := strings.Split(strings.TrimRight(output, "\n"), "\n\n")
	for paragraph := range strings.SplitSeq(strings.Trim(leftOut.ReplaceAllString(shown, ""), "\n"), "\n\n") {
		i := slices.IndexFunc(rest, func(p string) bool { return opening(p) == opening(paragraph) })
		switch {
		case i < 0:
			missing = append(missing, opening(paragraph))
			continue
		case i > 0:
			text += "...\n"
		case text != "":
			text += "\n"
		}
		text, rest = text+rest[i]+"\n", rest[i+1:]
	}
	if len(rest) > 0 {
		text += "...\n"
	}
	return text, missing
}

// expectExamples runs the examples of a page, and compares their output with the page's. Those that keep
// their stock in SQL take long, so a test runs either them or the others.
func expectExamples(t *testing.T, path string, onSQL bool) {
	needRedis(t)
	page := readFile(t, path)
	examples := shownCommand.FindAllStringSubmatch(page, -1)
	if len(examples) == 0 || len(examples) != strings.Count(page, "```console") {
		t.Fatalf("%s has %d examples that can be run, of %d", path, len(examples), strings.Count(page, "```console"))
	}
	for _, example := range examples {
		whole, line, shown := example[0], example[1], example[2]
		if strings.Contains(line, "--store ") != onSQL {
			continue
		}
		t.Run(strings.Join(strings.Fields(line), " "), func(t *testing.T) {
			if !*updateManual { // a page's speeds are measured one at a time
				t.Parallel()
			}
			output := prepareAsTyped(t, line).exits(0).stdout.String()
			text, missing := excerpt(output, shown)
			if len(missing) > 0 || !slices.Equal(verdictsIn(text), verdictsIn(shown)) {
				t.Fatalf("%s shows the verdicts %q and the paragraphs %q, and the command printed:\n%s", path,
					verdictsIn(shown), missing, output)
			}
			if *updateManual {
				page = strings.Replace(page, whole, strings.Replace(whole, shown, text, 1), 1)
				if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func TestTheReadmeShowsWhatItsExamplesPrint(t *testing.T) {
	if !*updateManual {
		t.Parallel()
	}
	expectExamples(t, "../README.md", false)
}

func TestTheManualCanBeReadAtOneSitting(t *testing.T) {
	t.Parallel()
	const mostPages, mostWords, mostWordsOfChanges = 14, 25_000, 800
	wordsIn := func(path string) int { return len(strings.Fields(readFile(t, path))) }
	pages, words := manualPages(), 0
	for _, path := range pages {
		words += wordsIn(path)
	}
	if len(pages) > mostPages || words > mostWords {
		t.Errorf("the manual has %d words in %d pages; the most is %d in %d", words, len(pages), mostWords, mostPages)
	}
	if changes := wordsIn("../CHANGELOG.md"); changes > mostWordsOfChanges {
		t.Errorf("the changelog has %d words; the most is %d", changes, mostWordsOfChanges)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]+))?\)`)
	heading := regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, path := range append(manualPages(), "../CHANGELOG.md") {
		for _, found := range link.FindAllStringSubmatch(readFile(t, path), -1) {
			target, anchor := filepath.Join(filepath.Dir(path), found[1]), found[2]
			if found[1] == "" {
				target = path
			}
			isAnchor := func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(readFile(t, target), -1),
				isAnchor) {
				t.Errorf("%s: %s has no heading #%s", path, target, anchor)
			}
		}
	}
}
