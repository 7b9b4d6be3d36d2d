package tagwright

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"
)

func TestABusyServiceGetsTheSameRequestAgain(t *testing.T) {
	statuses, bodies := make(chan int, 3), make(chan string, 3)
	for _, status := range []int{429, 503, 200} {
		statuses <- status
	}
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(<-statuses)
		io.WriteString(w, `{"apiVersion": "tagwright.dev/v1", "kind": "Plan"}`)
	})
	if _, err := client.Plan(t.Context(), PlanRequest{Documents: []any{"a: 1"}}); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		if body := <-bodies; body != `{"documents":["a: 1"]}` {
			t.Errorf("got %q", body)
		}
	}
}

func TestRetriesAreBounded(t *testing.T) {
	nextWeek := time.Now().Add(7 * 24 * time.Hour).UTC().Format(http.TimeFormat)
	for _, test := range []struct {
		status     int
		retryAfter string
		want       int32
	}{{429, "0", 2}, {503, "", 2}, {500, "0", 1}, {429, "31", 1}, {503, nextWeek, 1}} {
		var requests atomic.Int32
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", test.retryAfter)
			w.WriteHeader(test.status)
		})
		client.Attempts = 2
		_, err := client.Policies(t.Context())
		if problem := new(Problem); !errors.As(err, &problem) || problem.Status != test.status || requests.Load() != test.want {
			t.Errorf("%+v: %d requests, and %v", test, requests.Load(), err)
		}
	}
}

func TestAWaitIsAtLeastWhatWasAskedForAndEndsBeforeTheDeadline(t *testing.T) {
	busy := &Problem{Status: 429, RetryAfter: 20 * time.Second}
	for attempt := 1; attempt < 100; attempt++ {
		if wait, again := retryWait(t.Context(), busy, attempt); !again || wait < busy.RetryAfter || wait > longestWait {
			t.Errorf("attempt %d: %v, %v", attempt, wait, again)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 19*time.Second)
	defer cancel()
	if _, again := retryWait(ctx, busy, 1); again {
		t.Error("it would wait past the deadline")
	}
}

func TestTheContextEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	attempts := 0
	_, err := new(Client).retrying(ctx, func() ([]byte, error) {
		attempts++
		cancel()
		return nil, &Problem{Status: 429, RetryAfter: longestWait}
	})
	if problem := new(Problem); !errors.Is(err, context.Canceled) || !errors.As(err, &problem) || attempts != 1 {
		t.Errorf("%d attempts, and %v", attempts, err)
	}
}
