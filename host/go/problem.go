package tagwright

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

const maxProblemBytes = 1 << 20

// A Problem is an answer other than 200, in the form of RFC 9457. Find it with errors.As.
type Problem struct {
	// Status is the HTTP status.
	Status int `json:"-"`
	// Code is stable and kebab-case. It is empty if something else answered, such as a proxy.
	Code string `json:"code"`
	// Detail says what is wrong.
	Detail string `json:"detail"`
	// RetryAfter is how long to wait before trying again, or zero if the answer did not say.
	RetryAfter time.Duration `json:"-"`
}

func (p *Problem) Error() string {
	text := fmt.Sprintf("%d %s", p.Status, http.StatusText(p.Status))
	if p.Detail != "" {
		text += ": " + p.Detail
	}
	return text
}

// Temporary reports whether the same request may succeed later.
func (p *Problem) Temporary() bool {
	return p.Status == http.StatusRequestTimeout || p.Status == http.StatusTooManyRequests || p.Status >= 500
}

func problemOf(response *http.Response) *Problem {
	problem := &Problem{Status: response.StatusCode}
	// A proxy's page is no JSON, and then the status is all there is to tell.
	if body, err := io.ReadAll(io.LimitReader(response.Body, maxProblemBytes)); err == nil {
		_ = json.Unmarshal(body, problem)
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		problem.RetryAfter = time.Duration(seconds) * time.Second
	}
	return problem
}
