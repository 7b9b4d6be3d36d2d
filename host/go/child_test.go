//go:build unix

package tagwright

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAChildThatSpeaksSomethingElseIsEnded(t *testing.T) {
	const hello = `{"type": "hello", "protocol": 1, "maxMessage": 1000}`
	for lines, want := range map[string]string{
		`{"type": "hello", "protocol": 2, "maxMessage": 1000}`: "does not speak protocol 1",
		"Usage: something else":                                "not in the protocol",
		hello + "\n<html>":                                     "not in the protocol",
	} {
		script := filepath.Join(t.TempDir(), "tagwright")
		if err := os.WriteFile(script, []byte("#!/bin/sh\necho '"+lines+"'\nexec sleep 600\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		engine := &Engine{Path: script, Stderr: io.Discard}
		if _, err := engine.Policies(t.Context()); !errors.Is(err, ErrStopped) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
		engine.Close()
	}
}

func TestAMissingCommandIsNamed(t *testing.T) {
	engine := &Engine{Path: filepath.Join(t.TempDir(), "nothing")}
	defer engine.Close()
	if err := engine.Start(t.Context()); !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "Engine.Path") {
		t.Errorf("got %v", err)
	}
}

func TestLinesAreWholeHoweverTheyArrive(t *testing.T) {
	for size := 1; size < 12; size++ {
		var got []string
		output := &lines{take: func(line []byte) { got = append(got, string(line)) }}
		for chunk := range slices.Chunk([]byte("one\ntwo\nthree\nfo"), size) {
			output.Write(chunk)
		}
		if !slices.Equal(got, []string{"one", "two", "three"}) {
			t.Errorf("in chunks of %d: %q", size, got)
		}
	}
}
