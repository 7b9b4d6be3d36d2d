// Command bench times a warm plan of one Deployment through the service and through the child, for
// "cargo xtask bench child". It reads a request on standard input, and prints three medians in nanoseconds: the
// service, the child, and the child with a Provider that answers for the image.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	tagwright "tagwright.dev/go"
)

var digest = "sha256:" + strings.Repeat("a", 64)

type lister struct {
	tagwright.LeaveAll
	tags []string
}

func (l lister) Tags(context.Context, tagwright.Image) ([]string, error) { return l.tags, nil }

func (lister) Digest(context.Context, tagwright.Image, string) (string, error) { return digest, nil }

func (lister) Build(context.Context, tagwright.Image, string) (tagwright.Build, error) {
	return tagwright.Build{Digest: digest}, nil
}

func main() {
	var given struct {
		Command, URL, Image string
		Deployment          json.RawMessage
		Tags                []string
	}
	if err := json.NewDecoder(os.Stdin).Decode(&given); err != nil {
		log.Fatal(err)
	}
	ctx, service, engine := context.Background(), &tagwright.Client{URL: given.URL}, &tagwright.Engine{Path: given.Command}
	defer engine.Close()
	bare := tagwright.PlanRequest{Documents: []any{given.Deployment}, Delivery: tagwright.DeliveryCluster}
	whole := bare
	whole.Tags = map[string][]tagwright.Tag{given.Image: tagwright.Tags(given.Tags...)}
	rivals := []func() (*tagwright.Plan, error){
		func() (*tagwright.Plan, error) { return service.Plan(ctx, whole) },
		func() (*tagwright.Plan, error) { return engine.Plan(ctx, whole, nil) },
		func() (*tagwright.Plan, error) { return engine.Plan(ctx, bare, lister{tags: given.Tags}) },
	}

	// They take turns, so that a slow spell of the machine hits them alike.
	times := make([][]time.Duration, len(rivals))
	for range 20 {
		for rival, plan := range rivals {
			for range 50 {
				start := time.Now()
				result, err := plan()
				times[rival] = append(times[rival], time.Since(start))
				if err != nil || len(result.Patches) != 1 {
					log.Fatalf("got %+v, %v", result, err)
				}
			}
		}
	}
	for _, times := range times {
		slices.Sort(times)
		fmt.Println(times[len(times)/2].Nanoseconds())
	}
}
