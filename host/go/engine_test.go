//go:build e2e && unix

package tagwright

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// offlineEngine runs the real command, which "cargo xtask e2e" names. Its tags file keeps it off the network.
func offlineEngine(t *testing.T, args ...string) *Engine {
	tags := filepath.Join(t.TempDir(), "tags.yaml")
	if err := os.WriteFile(tags, []byte(api+": [1.1.0]"), 0o600); err != nil {
		t.Fatal(err)
	}
	engine := &Engine{Path: os.Getenv("TAGWRIGHT_BINARY"), Args: append(args, "--tags="+tags)}
	t.Cleanup(engine.Close)
	return engine
}

// watch makes an engine tell which process it has started last.
func watch(t *testing.T, engine *Engine) (pid func() int) {
	script := filepath.Join(t.TempDir(), "tagwright")
	text := fmt.Sprintf("#!/bin/sh\necho $$ > \"$0.pid\"\nexec '%s' \"$@\"\n", engine.Path)
	if err := os.WriteFile(script, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	engine.Path = script
	return func() int {
		text, _ := os.ReadFile(script + ".pid")
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil || pid <= 1 {
			t.Fatalf("no process: %q", text)
		}
		return pid
	}
}

var onePod = PlanRequest{Documents: []any{pod("api=" + api + ":1.x")}}

// lister is a Provider that gives only tags.
type lister struct {
	LeaveAll
	tags func(context.Context) ([]string, error)
}

func (l lister) Tags(ctx context.Context, _ Image) ([]string, error) { return l.tags(ctx) }

func offering(tags ...string) Provider {
	return lister{tags: func(context.Context) ([]string, error) { return tags, nil }}
}

// summary is the status of the only update, and its new tag or its code.
func summary(plan *Plan, err error) string {
	if err != nil || len(plan.Updates) != 1 {
		return fmt.Sprintf("%+v, %v", plan, err)
	}
	update := plan.Updates[0]
	if update.To != nil {
		return fmt.Sprint(update.Status, " ", update.To)
	}
	return fmt.Sprint(update.Status, " ", update.Code)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("want %s, got %s", want, got)
	}
}

// stall starts a call, and returns once its provider is asked. That waits for its context, and then closes stopped.
func stall(ctx context.Context, engine *Engine) (ended chan error, stopped chan struct{}) {
	ended, stopped = make(chan error, 1), make(chan struct{})
	asked := make(chan struct{})
	go func() {
		_, err := engine.Plan(ctx, onePod, lister{tags: func(ctx context.Context) ([]string, error) {
			defer close(stopped)
			close(asked)
			<-ctx.Done()
			return nil, ctx.Err()
		}})
		ended <- err
	}()
	<-asked
	return ended, stopped
}

// eventually gives up only when it is clear that the condition will never hold.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func TestEngineAsksTheRequestThenTheProviderThenItself(t *testing.T) {
	engine, withTags := offlineEngine(t), onePod
	withTags.Tags = apiTags
	expect(t, summary(engine.Plan(t.Context(), withTags, offering("1.3.0"))), "updated 1.2.0")
	expect(t, summary(engine.Plan(t.Context(), onePod, offering("1.3.0"))), "updated 1.3.0")
	expect(t, summary(engine.Plan(t.Context(), onePod, LeaveAll{})), "updated 1.1.0")
	expect(t, summary(engine.Plan(t.Context(), onePod, nil)), "updated 1.1.0")

	if check, err := engine.Check(t.Context(), onePod, nil); err != nil || check.Images != 1 {
		t.Errorf("got %+v, %v", check, err)
	}
	if choice, err := engine.Select(t.Context(), SelectRequest{Image: api}, offering("3.0.0")); err != nil || choice.To.Tag != "3.0.0" {
		t.Errorf("got %+v, %v", choice, err)
	}
	if policies, err := engine.Policies(t.Context()); err != nil || len(policies) == 0 {
		t.Errorf("got %+v, %v", policies, err)
	}
}

func TestEngineSurvivesAKillInMidRun(t *testing.T) {
	engine := offlineEngine(t)
	pid := watch(t, engine)
	for range 3 {
		ended, stopped := stall(t.Context(), engine)
		if err := syscall.Kill(pid(), syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		if err := <-ended; !errors.Is(err, ErrStopped) || !strings.Contains(err.Error(), "killed") {
			t.Errorf("got %v", err)
		}
		<-stopped
		expect(t, summary(engine.Plan(t.Context(), onePod, offering("1.3.0"))), "updated 1.3.0")
	}
}

func TestEngineKeepsManyRunsApartBesideOneThatIsStalled(t *testing.T) {
	engine := offlineEngine(t)
	stall(t.Context(), engine)
	var calls sync.WaitGroup
	for n := range 64 {
		calls.Add(1)
		go func() {
			defer calls.Done()
			tag := fmt.Sprintf("1.%d.0", n+1)
			expect(t, summary(engine.Plan(t.Context(), onePod, offering(tag))), "updated "+tag)
		}()
	}
	calls.Wait()
}

func TestEngineFreesThePlaceOfACancelledRun(t *testing.T) {
	engine := offlineEngine(t, "--max-runs=1")
	ctx, cancel := context.WithCancel(t.Context())
	ended, stopped := stall(ctx, engine)
	_, err := engine.Plan(t.Context(), onePod, nil)
	if problem := new(Problem); !errors.As(err, &problem) || problem.Code != "busy" || !problem.Temporary() {
		t.Errorf("got %v", err)
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-stopped
	eventually(t, "a free place", func() bool { return summary(engine.Plan(t.Context(), onePod, nil)) == "updated 1.1.0" })
}

func TestEngineHonoursTheContextWhileTheChildIsFrozen(t *testing.T) {
	engine := offlineEngine(t)
	pid := watch(t, engine)
	if err := errors.Join(engine.Start(t.Context()), syscall.Kill(pid(), syscall.SIGSTOP)); err != nil {
		t.Fatal(err)
	}
	// The first fills the pipe, so the second cannot even be written.
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, err := engine.Plan(ctx, PlanRequest{Documents: []any{"#" + strings.Repeat("a", 1<<20)}}, nil)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
	if err := syscall.Kill(pid(), syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	expect(t, summary(engine.Plan(t.Context(), onePod, nil)), "updated 1.1.0")
}

func TestEngineFailsOnlyWhatDependsOnABrokenProvider(t *testing.T) {
	var log bytes.Buffer
	engine := offlineEngine(t, "--max-message=4096")
	engine.Stderr = &log
	for _, test := range []struct {
		tags       func() ([]string, error)
		want, says string
	}{
		{func() ([]string, error) { return nil, errors.New("no route") }, "failed registry-error", "no route"},
		{func() ([]string, error) { return nil, ErrAbsent }, "failed repository-not-found", api},
		{func() ([]string, error) {
			return nil, fmt.Errorf("asking: %w", &Failure{Message: "not yours", Code: "denied", Lasting: true})
		}, "refused denied", "asking: not yours"},
		{func() ([]string, error) { panic("oops") }, "failed registry-error", "panicked: oops"},
		{func() ([]string, error) { runtime.Goexit(); return nil, nil }, "failed registry-error", "did not return"},
		{func() ([]string, error) { return make([]string, 4096), nil }, "failed registry-error", "--max-message"},
	} {
		plan, err := engine.Plan(t.Context(), onePod, lister{tags: func(context.Context) ([]string, error) { return test.tags() }})
		expect(t, summary(plan, err), test.want)
		if err != nil || !strings.Contains(plan.Updates[0].Reason, test.says) {
			t.Errorf("want %s in %+v", test.says, plan)
		}
	}
	engine.Close()
	if !strings.Contains(log.String(), "engine_test.go") {
		t.Errorf("the log has no stack: %s", &log)
	}
}

func TestEngineRejectsABadRequestAndKeepsItsChild(t *testing.T) {
	engine := offlineEngine(t, "--max-message=4096")
	ended, _ := stall(t.Context(), engine)
	for code, document := range map[string]any{"too-large": strings.Repeat("a", 4096), "unreadable-input": "a: [", "invalid-request": 1} {
		_, err := engine.Plan(t.Context(), PlanRequest{Documents: []any{document}}, nil)
		if problem := new(Problem); !errors.As(err, &problem) || problem.Code != code || problem.Temporary() {
			t.Errorf("want %s, got %v", code, err)
		}
	}
	_, err := engine.Plan(t.Context(), onePod, nil, AsTenant(""))
	if problem := new(Problem); !errors.As(err, &problem) || problem.Code != "forbidden" {
		t.Errorf("got %v", err)
	}
	engine.Close()
	if err := <-ended; !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestEngineTellsWhyTheChildWillNotStart(t *testing.T) {
	engine := offlineEngine(t, "--grants=nowhere.yaml")
	engine.Stderr = new(bytes.Buffer)
	if err := engine.Start(t.Context()); !errors.Is(err, ErrStopped) || !strings.Contains(err.Error(), "nowhere.yaml") {
		t.Errorf("got %v", err)
	}
}

func TestEngineLeavesNoProcessAndNoGoroutine(t *testing.T) {
	before := runtime.NumGoroutine()
	engine := offlineEngine(t)
	pid := watch(t, engine)
	ctx, cancel := context.WithCancel(t.Context())
	stall(ctx, engine)
	cancel()
	stall(t.Context(), engine)
	engine.Close()
	if err := syscall.Kill(pid(), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the child is still there: %v", err)
	}
	if _, err := engine.Policies(t.Context()); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
	eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= before })
}

// forgetful has a repository, but gives this for its values file.
type forgetful struct {
	world
	err error
}

func (f forgetful) File(ctx context.Context, branch Source, path string) ([]byte, error) {
	if path == "envs/prod.yaml" {
		return nil, f.err
	}
	return f.world.File(ctx, branch, path)
}

func TestEngineCreatesAFileOnlyIfItIsSaidToBeAbsent(t *testing.T) {
	const url = "https://git.example/env.git"
	request := PlanRequest{Tags: apiTags, Documents: []any{`{apiVersion: argoproj.io/v1alpha1, kind: Application,
  metadata: {name: shop, annotations: {tagwright.dev/image-list: "api=` + api + `:1.x", tagwright.dev/api.helm.image-tag: image.tag,
    tagwright.dev/write-back-method: git, tagwright.dev/write-back-target: "helmvalues:/envs/prod.yaml"}},
  spec: {source: {repoURL: "` + url + `", path: chart, helm: {ignoreMissingValueFiles: true, valueFiles: [/envs/prod.yaml]}}}}`}}
	repository := world{files: map[string]map[string]string{url: {
		"chart/Chart.yaml":         "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/values.yaml":        "image: {repository: " + api + ", tag: 1.0.0}",
		"chart/templates/pod.yaml": strings.Replace(pod(""), "1.0.0", "{{ .Values.image.tag }}", 1),
	}}}
	engine := offlineEngine(t)
	for err, want := range map[error]string{
		nil:                                    "failed unanswered",
		ErrLeft:                                "failed unanswered",
		fs.ErrNotExist:                         "failed repository-error",
		&Failure{Message: "no", Lasting: true}: "failed repository-error",
	} {
		plan, err := engine.Plan(t.Context(), request, forgetful{repository, err})
		expect(t, summary(plan, err), want)
		if err != nil || len(plan.Files) > 0 {
			t.Errorf("got %+v", plan)
		}
	}
	plan, err := engine.Plan(t.Context(), request, forgetful{repository, ErrAbsent})
	if err != nil || len(plan.Files) != 1 {
		t.Fatalf("got %+v, %v", plan, err)
	}
	file := plan.Files[0]
	expect(t, file.Repository+" "+file.Branch+" "+file.Path, url+" main envs/prod.yaml")
}
