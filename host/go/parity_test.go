//go:build e2e && unix

package tagwright

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestParity compares the child with what the command did, which tests/e2e/embedding/parity.rs has recorded.
func TestParity(t *testing.T) {
	var cases []struct {
		Name    string
		Request struct {
			Documents []any
			Now       time.Time
			Files     map[string]map[string]string
			Tags      map[string][]listed
		}
		Flags []string
		Plan  Plan
		Texts []string
	}
	recorded, err := os.ReadFile(os.Getenv("TAGWRIGHT_CASES"))
	if err == nil {
		err = json.Unmarshal(recorded, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range cases {
		t.Run(test.Name, func(t *testing.T) {
			t.Parallel()
			engine := &Engine{Path: os.Getenv("TAGWRIGHT_BINARY"), Args: test.Flags}
			defer engine.Close()
			request := PlanRequest{Documents: test.Request.Documents, Now: test.Request.Now}
			plan, err := engine.Plan(t.Context(), request, world{files: test.Request.Files, tags: test.Request.Tags})
			if err != nil {
				t.Fatal(err)
			}
			var texts []string
			for _, file := range plan.Files {
				texts = append(texts, file.Text)
			}
			if got, want := outcome(plan, texts), outcome(&test.Plan, test.Texts); got != want {
				t.Errorf("the child gives\n%s\n%+v\nand the command\n%s", got, plan.Diagnostics, want)
			}
		})
	}
}

// outcome is all of a plan that does not quote the names of files, which differ by the way in.
func outcome(plan *Plan, texts []string) string {
	updates := slices.Clone(plan.Updates)
	for i := range updates {
		updates[i].File = ""
		if updates[i].Code != "" {
			updates[i].Reason = ""
		}
	}
	var patches, codes []string
	for _, patch := range plan.Patches {
		patches = append(patches, asJSON(patch.JSONPatch))
	}
	for _, diagnostic := range plan.Diagnostics {
		codes = append(codes, diagnostic.Code)
	}
	slices.Sort(patches)
	slices.Sort(codes)
	slices.Sort(texts)
	return fmt.Sprintf("%s\n%s\n%s\n%q", asJSON(updates), patches, slices.Compact(codes), texts)
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// listed is an entry of a tags file.
type listed struct {
	Tag string
	Build
}

func (l *listed) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &l.Tag) == nil {
		return nil
	}
	type fields listed
	return json.Unmarshal(text, (*fields)(l))
}

// world is a Provider with whole repositories, which stand for every branch, and a tags file.
type world struct {
	LeaveAll
	files map[string]map[string]string
	tags  map[string][]listed
}

func (w world) Tags(_ context.Context, image Image) (names []string, err error) {
	tags, found := w.tags[image.Name]
	if !found {
		return nil, ErrAbsent
	}
	for _, tag := range tags {
		names = append(names, tag.Tag)
	}
	return names, nil
}

func (w world) Digest(ctx context.Context, image Image, tag string) (string, error) {
	build, err := w.Build(ctx, image, tag)
	return build.Digest, err
}

func (w world) Build(_ context.Context, image Image, tag string) (Build, error) {
	for _, entry := range w.tags[image.Name] {
		if entry.Tag == tag && entry.Digest == "" {
			return Build{}, ErrLeft
		} else if entry.Tag == tag || entry.Digest == tag {
			return entry.Build, nil
		}
	}
	return Build{}, ErrAbsent
}

func (w world) repository(source Source) map[string]string {
	bare := strings.NewReplacer("https://", "", "ssh://", "", "git@", "", ".git", "", ":", "/")
	plain := func(url string) string { return strings.Trim(bare.Replace(strings.ToLower(url)), "/") }
	for url, files := range w.files {
		if plain(url) == plain(source.URL) {
			return files
		}
	}
	return nil
}

func (w world) Branch(_ context.Context, source Source) (string, error) {
	if w.repository(source) == nil {
		return "", ErrLeft
	}
	return "main", nil
}

func (w world) File(_ context.Context, branch Source, path string) ([]byte, error) {
	if text, found := w.repository(branch)[path]; found {
		return []byte(text), nil
	}
	return nil, ErrAbsent
}

func (w world) List(_ context.Context, branch Source, folder string) (paths []string, err error) {
	for path := range w.repository(branch) {
		if folder == "" || strings.HasPrefix(path+"/", folder+"/") {
			paths = append(paths, path)
		}
	}
	return paths, nil
}
