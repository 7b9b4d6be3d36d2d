//go:build e2e

package tagwright

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// These run against the real service, which "cargo xtask e2e" starts.
func service() *Client {
	return &Client{URL: os.Getenv("TAGWRIGHT_URL"), Token: os.Getenv("TAGWRIGHT_TOKEN")}
}

const api = "registry.example/shop/api"

var apiTags = map[string][]Tag{api: Tags("1.0.0", "1.2.0", "2.0.0")}

func pod(imageList string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: api, annotations: {tagwright.dev/image-list: "` + imageList + `"}},
  spec: {containers: [{name: api, image: "` + api + `:1.0.0"}]}} # kept`
}

func TestServicePlan(t *testing.T) {
	text := pod("api=" + api + ":1.x")
	plan, err := service().Plan(t.Context(), PlanRequest{
		Documents: []any{text}, Tags: apiTags, Files: map[string]map[string]string{"https://git.example/env": {"a": ""}},
		Delivery: DeliveryFiles, ArgoCDNamespace: "argocd", Now: time.Now(), Explain: true, MergePatches: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	update, patch := plan.Updates[0], plan.Patches[0]
	if update.Status != StatusUpdated || update.From.String() != "1.0.0" || update.To.String() != "1.2.0" ||
		*update.Resource != (Resource{APIVersion: "v1", Kind: "Pod", Name: "api"}) || update.Places[0].Line != 2 {
		t.Errorf("update: %+v", update)
	}
	if !strings.Contains(string(patch.JSONPatch), "replace") || !strings.Contains(string(patch.MergePatch), "1.2.0") {
		t.Errorf("patches: %s and %s", patch.JSONPatch, patch.MergePatch)
	}
	if plan.Files[0] != (File{Name: patch.File, Text: strings.Replace(text, "1.0.0", "1.2.0", 1)}) {
		t.Errorf("files: %+v", plan.Files)
	}
}

func TestServiceCheck(t *testing.T) {
	check, err := service().Check(t.Context(), PlanRequest{Documents: []any{pod("api=" + api + ":>>1")}})
	if err != nil || check.Images != 1 || !check.Diagnostics.HasErrors() || check.Diagnostics[0].Code != "invalid-rule" {
		t.Errorf("got %+v, %v", check, err)
	}
}

func TestServiceSelect(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	best := Tag{Tag: "1.2.0", Digest: digest, Created: time.Now(), Platforms: []string{"linux/amd64"}}
	selection, err := service().Select(t.Context(), SelectRequest{
		Image: api, Current: "1.0.0", Strategy: "semver", Settings: map[string]string{"pin-digest": "true"},
		Tags: map[string][]Tag{api: append(Tags("1.0.0"), best)}, Explain: true,
	})
	if err != nil || selection.To.String() != "1.2.0@"+digest || selection.Rejected[0].Tag != "1.0.0" {
		t.Errorf("got %+v, %v", selection, err)
	}
}

func TestServicePolicies(t *testing.T) {
	policies, err := service().Policies(t.Context())
	isSemver := func(p Policy) bool {
		return p.Name == "semver" && p.Kind == "strategy" && p.Summary != "" && p.Digest != ""
	}
	if err != nil || !slices.ContainsFunc(policies, isSemver) {
		t.Errorf("got %+v, %v", policies, err)
	}
}

func TestServiceWrongToken(t *testing.T) {
	_, err := (&Client{URL: service().URL, Token: "wrong"}).Policies(t.Context())
	if problem := new(Problem); !errors.As(err, &problem) || problem.Code != "unauthorized" {
		t.Errorf("got %v", err)
	}
}
