package htmlpage

import (
	"bytes"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
)

// Together these make pictures of a saved run, such as the README's:
//
//	go test ./results/report/htmlpage -run Chromium -saved "$PWD/run.json" -pictures "$PWD/out"
var (
	savedRuns = flag.String("saved", "", "open these saved runs, separated by commas, in place of the made-up ones")
	pictures  = flag.String("pictures", "", "write screenshots to this folder; NAME-answer.png is the top of the page")
)

//go:embed testdata/layout.js
var layoutProblems string

func startChromium(t *testing.T) context.Context {
	t.Helper()
	for _, program := range []string{"chromium", "chromium-browser", "google-chrome", "chrome"} {
		path, err := exec.LookPath(program)
		if err != nil {
			continue
		}
		options := []chromedp.ExecAllocatorOption{
			chromedp.ExecPath(path),
			chromedp.WSURLReadTimeout(2 * time.Minute),
			chromedp.Flag("no-sandbox", os.Getuid() == 0),
		}
		for _, name := range strings.Fields("headless disable-gpu disable-quic no-first-run " +
			"disable-background-networking disable-component-update disable-sync hide-scrollbars") {
			options = append(options, chromedp.Flag(name, true))
		}
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...) // with a fresh profile
		t.Cleanup(stop)
		browser, closeBrowser := chromedp.NewContext(allocator)
		t.Cleanup(closeBrowser)
		must(t, chromedp.Do(browser))
		return browser
	}
	servertest.Missing(t, "chromium")
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func act[T any](tab context.Context, t *testing.T, action chromedp.Action[T]) T {
	t.Helper()
	value, err := chromedp.Run(tab, action)
	must(t, err)
	return value
}

// open shows a run, and fails the test if the page ever logs or fetches anything.
func open(browser context.Context, t *testing.T, run *results.Run) context.Context {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.html")
	must(t, os.WriteFile(file, []byte(render(t, run)), 0o600))
	address := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/")}).String()

	tab, stop := context.WithTimeout(browser, 3*time.Minute)
	var mu sync.Mutex
	var seen []string
	must(t, chromedp.Listen(tab, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, "data:") {
				seen = append(seen, e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			seen = append(seen, e.ExceptionDetails.Text)
		case *runtime.EventConsoleAPICalled:
			seen = append(seen, "console."+string(e.Type))
		case *log.EventEntryAdded:
			seen = append(seen, e.Entry.Text)
		}
	}))
	t.Cleanup(func() {
		stop()
		mu.Lock()
		defer mu.Unlock()
		if !slices.Equal(seen, []string{address}) {
			t.Errorf("want the request for the page itself and nothing else, got %q", seen)
		}
	})
	act(tab, t, chromedp.Navigate(address))
	return tab
}

// race is a saved check of a service, with three sides and folded statements.
func race(t *testing.T) *results.Run {
	saved, err := os.ReadFile(filepath.Join("..", "testdata", "race.json"))
	must(t, err)
	run, err := results.Read(bytes.NewReader(saved))
	must(t, err)
	return run
}

func runsToOpen(t *testing.T) map[string]*results.Run {
	if *savedRuns == "" {
		return map[string]*results.Run{
			"comparison": comparison(),
			"sweep":      clientSweep(),
			"capacity":   search(),
			"faults":     faultMatrix(),
			"awkward":    awkward(),
			"check":      runtest.CheckRun(),
			"struck":     runtest.StruckRun(),
			"plan":       runtest.PlanRun(),
			"sale":       runtest.WholeSale(),
			"wide":       manyColumns(),
			"race":       race(t),
		}
	}
	runs := map[string]*results.Run{}
	for path := range strings.SplitSeq(*savedRuns, ",") {
		file, err := os.Open(path)
		must(t, err)
		runs[strings.TrimSuffix(filepath.Base(path), ".json")], err = results.Read(file)
		must(t, file.Close())
		must(t, err)
	}
	return runs
}

func savePicture(tab context.Context, t *testing.T, name string, take chromedp.Action[[]byte]) {
	t.Helper()
	if *pictures != "" {
		must(t, os.MkdirAll(*pictures, 0o755))
		must(t, os.WriteFile(filepath.Join(*pictures, name), act(tab, t, take), 0o644))
	}
}

func TestChromiumShowsThePage(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)
	for name, run := range runsToOpen(t) {
		t.Run(name+" is legible and offline", func(t *testing.T) {
			tab := open(browser, t, run)
			for _, view := range []struct {
				name, media string
				width       int64
			}{{"narrow", "screen", 360}, {"print", "print", 688},
				{"wide", "screen", 1265 /* 1280 less a scroll bar */}} {
				act(tab, t, chromedp.EmulateViewport(view.width, 800))
				_, err := chromedp.Call(tab, emulation.SetEmulatedMedia,
					emulation.SetEmulatedMediaParams{Media: view.media})
				must(t, err)
				for _, problem := range act(tab, t, chromedp.Evaluate[[]string](layoutProblems)) {
					t.Errorf("%s: %.200s", view.name, problem)
				}
				savePicture(tab, t, name+"-"+view.name+".png", chromedp.FullScreenshot(100))
			}
			savePicture(tab, t, name+"-answer.png", chromedp.ScreenshotScale(chromedp.CSS("#answer"), 2))

			// The reader may lack the font that the labels were measured in, and have a wider one.
			const widen = `document.styleSheets[0].insertRule("body svg text { font-family: monospace !important }")`
			act(tab, t, chromedp.Evaluate[int](widen))
			for _, problem := range act(tab, t, chromedp.Evaluate[[]string](layoutProblems)) {
				t.Errorf("in another font: %.200s", problem)
			}
		})
	}
	t.Run("headings sort by value and keep what was skipped last", func(t *testing.T) {
		skipped := result("b")
		skipped.Skipped = "absent"
		tab := open(browser, t, runOf(results.CommandRun,
			skipped, result("d", rush(90)), result("a", rush(1000)), result("c", broken(rush(200), 1))))
		texts := func(selector string) []string {
			script := fmt.Sprintf("[...document.querySelectorAll(%q)].map(th => th.textContent)", selector)
			return act(tab, t, chromedp.Evaluate[[]string](script))
		}
		headings := texts("#results thead th")
		for _, click := range []struct{ heading, want string }{
			{"sales/s", "dcab"}, {"sales/s", "acdb"}, {"p99", "acdb"}, {"strategy", "abcd"}, {"verdict", "adcb"},
		} {
			button := fmt.Sprintf("#results th:nth-child(%d) button", slices.Index(headings, click.heading)+1)
			act(tab, t, chromedp.Click(chromedp.CSS(button)))
			if got := strings.Join(texts("#results tbody th"), ""); got != click.want {
				t.Errorf("after a click on %s the order is %s, want %s", click.heading, got, click.want)
			}
		}
	})
}
