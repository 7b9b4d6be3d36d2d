package tagwright

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A Client calls one service. It is safe for concurrent use as long as its fields are not changed.
type Client struct {
	// URL is where the service listens, such as "https://tagwright.example:8080".
	URL string
	// Token is sent as a bearer token, unless it is empty.
	Token string
	// HTTPClient makes the requests. Nil means http.DefaultClient.
	HTTPClient *http.Client
	// Attempts is how often a request is sent while the answer is 429 or 503. The default is 4, and 1 never retries.
	// A call waits for Retry-After, unless that is over 30 seconds or past its context's deadline.
	Attempts int
}

// Plan tells what would change in the documents, what would not, and why.
func (c *Client) Plan(ctx context.Context, request PlanRequest) (*Plan, error) {
	return fetch[Plan](ctx, c, http.MethodPost, "/v1/plan", "Plan", request)
}

// Check reports all that can be found without a registry.
func (c *Client) Check(ctx context.Context, request PlanRequest) (*Check, error) {
	return fetch[Check](ctx, c, http.MethodPost, "/v1/check", "Check", request)
}

// Select chooses a tag for one image.
func (c *Client) Select(ctx context.Context, request SelectRequest) (*Selection, error) {
	return fetch[Selection](ctx, c, http.MethodPost, "/v1/select", "Selection", request)
}

// Policies lists the strategies and writers that the caller may use.
func (c *Client) Policies(ctx context.Context) ([]Policy, error) {
	list, err := fetch[policyList](ctx, c, http.MethodGet, "/v1/policies", "PolicyList", nil)
	if err != nil {
		return nil, err
	}
	return list.Policies, nil
}

func fetch[Result any](ctx context.Context, c *Client, method, path, kind string, request any) (*Result, error) {
	var body, answer []byte
	var result *Result
	var err error
	if request != nil {
		body, err = json.Marshal(request)
	}
	if err == nil {
		answer, err = c.retrying(ctx, func() ([]byte, error) { return c.send(ctx, method, path, body) })
	}
	if err == nil {
		result, err = decode[Result](answer, kind)
	}
	if err != nil {
		return nil, fmt.Errorf("tagwright %s: %w", path, err)
	}
	return result, nil
}

func (c *Client) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	client := c.HTTPClient
	if client == nil {
		client = http.DefaultClient
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, problemOf(response)
	}
	return io.ReadAll(response.Body)
}
