// Package tagwright is a client for the HTTP service that "tagwright serve" runs.
//
// Send it resources, and apply the guarded patches that come back. An error from a method means
// that the call failed. What happened to each image is in the result's updates.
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
}

// Plan tells what would change in the documents, what would not, and why.
func (c *Client) Plan(ctx context.Context, request PlanRequest) (*Plan, error) {
	return call[Plan](ctx, c, http.MethodPost, "/v1/plan", "Plan", request)
}

// Check reports all that can be found without a registry.
func (c *Client) Check(ctx context.Context, request PlanRequest) (*Check, error) {
	return call[Check](ctx, c, http.MethodPost, "/v1/check", "Check", request)
}

// Select chooses a tag for one image.
func (c *Client) Select(ctx context.Context, request SelectRequest) (*Selection, error) {
	return call[Selection](ctx, c, http.MethodPost, "/v1/select", "Selection", request)
}

// Policies lists the strategies and writers that the caller may use.
func (c *Client) Policies(ctx context.Context) ([]Policy, error) {
	list, err := call[struct{ Policies []Policy }](ctx, c, http.MethodGet, "/v1/policies", "PolicyList", nil)
	if err != nil {
		return nil, err
	}
	return list.Policies, nil
}

func call[Result any](ctx context.Context, c *Client, method, path, kind string, body any) (*Result, error) {
	answer, err := c.send(ctx, method, path, body)
	if err != nil {
		return nil, fmt.Errorf("tagwright %s: %w", path, err)
	}
	// Any JSON object would decode as a plan with nothing to do.
	var header struct{ APIVersion, Kind string }
	if json.Unmarshal(answer, &header) != nil || header.APIVersion != "tagwright.dev/v1" || header.Kind != kind {
		return nil, fmt.Errorf("tagwright %s: the answer is no %s: %.100q", path, kind, answer)
	}
	var result Result
	if err := json.Unmarshal(answer, &result); err != nil {
		return nil, fmt.Errorf("tagwright %s: %w", path, err)
	}
	return &result, nil
}

func (c *Client) send(ctx context.Context, method, path string, body any) ([]byte, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, &encoded)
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
