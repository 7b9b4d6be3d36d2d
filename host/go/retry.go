package tagwright

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	defaultAttempts = 4
	firstBackoff    = 250 * time.Millisecond
	// longestWait is the most that a call sleeps at a time. For longer, a controller had better queue the work.
	longestWait = 30 * time.Second
)

// retrying tries again while the service is busy or not ready. No request changes anything, so that is safe.
func (c *Client) retrying(ctx context.Context, try func() ([]byte, error)) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		answer, err := try()
		wait, again := retryWait(ctx, err, attempt)
		if !again || attempt >= cmp.Or(c.Attempts, defaultAttempts) {
			return answer, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), err)
		}
	}
}

// retryWait is how long to wait after an attempt, and whether that is worth it.
func retryWait(ctx context.Context, err error, attempt int) (time.Duration, bool) {
	var problem *Problem
	if !errors.As(err, &problem) || problem.RetryAfter > longestWait ||
		problem.Status != http.StatusTooManyRequests && problem.Status != http.StatusServiceUnavailable {
		return 0, false
	}
	wait := max(problem.RetryAfter, firstBackoff<<min(attempt-1, 6))
	// Callers that were turned away together must not come back together.
	wait = min(wait+rand.N(wait/4), longestWait)
	deadline, limited := ctx.Deadline()
	return wait, !limited || wait < time.Until(deadline)
}
