package tagwright

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &Client{URL: server.URL + "/", Token: "secret"}
}

func TestRequestsHoldOnlyWhatWasSet(t *testing.T) {
	for want, request := range map[string]PlanRequest{
		`{"documents":["a: 1"]}`: {Documents: []any{"a: 1"}},
		// No tags at all is not the same as asking the registries.
		`{"documents":[],"tags":{}}`:                       {Documents: []any{}, Tags: map[string][]Tag{}},
		`{"documents":[],"tags":{"api":[{"tag":"1.10"}]}}`: {Documents: []any{}, Tags: map[string][]Tag{"api": Tags("1.10")}},
	} {
		client := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got := r.URL.Path + " " + r.Header.Get("Authorization") + " " + strings.TrimSpace(string(body))
			if got != "/v1/plan Bearer secret "+want {
				t.Errorf("want %s, got %s", want, got)
			}
			io.WriteString(w, `{"apiVersion": "tagwright.dev/v1", "kind": "Plan", "addedLater": 1}`)
		})
		if _, err := client.Plan(t.Context(), request); err != nil {
			t.Error(err)
		}
	}
}

func TestOtherStatusesAreProblems(t *testing.T) {
	for _, test := range []struct {
		retryAfter, body string
		want             Problem
		temporary        bool
	}{
		{"2", `{"code": "busy", "detail": "wait"}`, Problem{429, "busy", "wait", 2 * time.Second}, true},
		{"", `{"code": "unauthorized", "status": 200}`, Problem{Status: 401, Code: "unauthorized"}, false},
		{"soon", "<h1>Bad Gateway</h1>", Problem{Status: 502}, true},
	} {
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", test.retryAfter)
			w.WriteHeader(test.want.Status)
			io.WriteString(w, test.body)
		})
		client.Attempts = 1
		_, err := client.Policies(t.Context())
		var got *Problem
		if !errors.As(err, &got) || *got != test.want || got.Temporary() != test.temporary {
			t.Errorf("want %+v, got %v", test.want, err)
		}
	}
}

func TestAStrangeAnswerIsNoEmptyPlan(t *testing.T) {
	for _, body := range []string{
		"",
		"{}",
		"<h1>Log in</h1>",
		`{"apiVersion": "tagwright.dev/v1", "kind": "Check"}`,
		`{"apiVersion": "tagwright.dev/v1", "kind": "Plan", "updates": 1}`,
	} {
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, body) })
		if plan, err := client.Plan(t.Context(), PlanRequest{}); err == nil {
			t.Errorf("%q gave %+v", body, plan)
		}
	}
}

func TestTheContextEndsACall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := client.Policies(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
