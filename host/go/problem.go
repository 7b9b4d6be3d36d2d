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

// A Problem is why a request got no result: an answer other than 200, in the form of RFC 9457, or the error that
// ended an Engine's run. Find it with errors.As.
type Problem struct {
	// Status is the HTTP status. It is zero from an Engine.
	Status int `json:"-"`
	// Code is stable and kebab-case. It is empty if something else answered, such as a proxy.
	Code string `json:"code"`
	// Detail says what is wrong.
	Detail string `json:"detail"`
	// RetryAfter is how long to wait before trying again, or zero if the answer did not say.
	RetryAfter time.Duration `json:"-"`
}

func (p *Problem) Error() string {
	text := p.Code
	if p.Status != 0 {
		text = fmt.Sprintf("%d %s", p.Status, http.StatusText(p.Status))
	}
	if p.Detail != "" {
		text += ": " + p.Detail
	}
	return text
}

// Temporary reports whether the same request may succeed later.
func (p *Problem) Temporary() bool {
	return p.Status == http.StatusRequestTimeout || p.Status == http.StatusTooManyRequests || p.Status >= 500 ||
		p.Code == "busy" || p.Code == "internal-error"
}

func problemOf(response *http.Response) *Problem {
	problem := &Problem{Status: response.StatusCode}
	// A proxy's page is no JSON, and then the status is all there is to tell.
	if body, err := io.ReadAll(io.LimitReader(response.Body, maxProblemBytes)); err == nil {
		_ = json.Unmarshal(body, problem)
	}
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 31); err == nil {
		problem.RetryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		problem.RetryAfter = max(0, time.Until(date))
	}
	return problem
}
