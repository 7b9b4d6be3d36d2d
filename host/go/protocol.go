package tagwright

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// protocol is the version that this module speaks. "tagwright explain engine" describes it.
const protocol = 1

// topics are the needs that a Provider is asked.
var topics = []string{"images", "files", "lastWritten", "resources"}

// start begins a run.
type start struct {
	Type     string   `json:"type"`
	Run      uint64   `json:"run"`
	Tenant   *string  `json:"tenant,omitzero"`
	Provides []string `json:"provides,omitzero"`
	Request  any      `json:"request,omitzero"`
}

// incoming is any line of the child.
type incoming struct {
	Type       string          `json:"type"`
	Protocol   int             `json:"protocol"`
	MaxMessage int             `json:"maxMessage"`
	Run        uint64          `json:"run"`
	Result     json.RawMessage `json:"result"`
	Error      *Problem        `json:"error"`
	need
}

type need struct {
	Need       uint64 `json:"need"`
	Kind       string `json:"kind"`
	Image      Image  `json:"image"`
	Tag        string `json:"tag"`
	Repository Source `json:"repository"`
	Path       string `json:"path"`
	Key        string `json:"key"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

type answer struct {
	Type    string   `json:"type"`
	Need    uint64   `json:"need"`
	Value   any      `json:"value,omitzero"`
	Absent  bool     `json:"absent,omitzero"`
	Leave   bool     `json:"leave,omitzero"`
	Failure *Failure `json:"failure,omitzero"`
}

func (n need) ask(ctx context.Context, provider Provider) (any, error) {
	switch n.Kind {
	case "tags":
		return list(provider.Tags(ctx, n.Image))
	case "digest":
		return provider.Digest(ctx, n.Image, n.Tag)
	case "build":
		return provider.Build(ctx, n.Image, n.Tag)
	case "branch":
		return provider.Branch(ctx, n.Repository)
	case "file":
		// Nil, as a map gives it for a missing key, is sent as null, which is no answer rather than an empty file.
		return provider.File(ctx, n.Repository, n.Path)
	case "list":
		return list(provider.List(ctx, n.Repository, n.Path))
	case "lastWritten":
		return provider.LastWritten(ctx, n.Key)
	case "resources":
		return list(provider.Resources(ctx, n.Namespace, n.Name))
	}
	return nil, fmt.Errorf("this module knows no need of the kind %q", n.Kind)
}

// list keeps an empty list from being sent as null.
func list[T any](items []T, err error) (any, error) {
	if items == nil {
		items = []T{}
	}
	return items, err
}

func (n need) answered(value any, err error) answer {
	message := answer{Type: "answer", Need: n.Need}
	var failure *Failure
	switch {
	case err == nil:
		message.Value = value
	case errors.Is(err, ErrAbsent):
		message.Absent = true
	case errors.Is(err, ErrLeft):
		message.Leave = true
	case errors.As(err, &failure):
		message.Failure = &Failure{Message: err.Error(), Code: failure.Code, Help: failure.Help, Lasting: failure.Lasting}
	default:
		message.Failure = &Failure{Message: err.Error()}
	}
	return message
}
