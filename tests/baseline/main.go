// Command baseline times native tag selection with Masterminds/semver, for the benchmarks to compare with.
//
// It takes a constraint, an allow pattern and an ignore glob as arguments and tags on standard input. For each
// method it prints the name, the chosen tag, and the median nanoseconds of one selection.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

type rule struct {
	constraint *semver.Constraints
	allow      *regexp.Regexp
	ignore     string
}

func readRule(arguments []string) rule {
	constraint, err := semver.NewConstraint(arguments[0])
	if err != nil {
		log.Fatal(err)
	}
	return rule{constraint, regexp.MustCompile(arguments[1]), arguments[2]}
}

func (r rule) admits(tag string) bool {
	ignored, _ := path.Match(r.ignore, tag)
	return !ignored && r.allow.MatchString(tag)
}

// sorted takes Argo CD Image Updater's steps: filter, parse, sort, check.
func sorted(r rule, tags []string) (best string) {
	var versions semver.Collection
	for _, tag := range tags {
		if !r.admits(tag) {
			continue
		}
		if version, err := semver.NewVersion(tag); err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, (*semver.Version).Compare)
	for _, version := range versions {
		if r.constraint.Check(version) {
			best = version.Original()
		}
	}
	return best
}

// onePass keeps the best so far, and checks the constraint only for a tag that would beat it.
func onePass(parse func(string) (*semver.Version, error)) func(rule, []string) string {
	return func(r rule, tags []string) (best string) {
		var highest *semver.Version
		for _, tag := range tags {
			if !r.admits(tag) {
				continue
			}
			version, err := parse(tag)
			if err == nil && (highest == nil || version.GreaterThan(highest)) && r.constraint.Check(version) {
				highest, best = version, tag
			}
		}
		return best
	}
}

func main() {
	input, err := io.ReadAll(os.Stdin)
	if err != nil || len(os.Args) != 4 {
		log.Fatal("usage: baseline CONSTRAINT ALLOW IGNORE < TAGS")
	}
	tags := strings.Fields(string(input))
	for _, method := range []struct {
		name   string
		choose func(rule, []string) string
	}{
		{"sorted", sorted},
		{"lenient", onePass(semver.NewVersion)},
		{"strict", onePass(semver.StrictNewVersion)},
	} {
		var best string
		var times []time.Duration
		for first := time.Now(); time.Since(first) < time.Second/2; {
			start := time.Now()
			best = method.choose(readRule(os.Args[1:]), tags)
			times = append(times, time.Since(start))
		}
		slices.Sort(times)
		fmt.Printf("%s %s %d\n", method.name, best, times[len(times)/2].Nanoseconds())
	}
}
