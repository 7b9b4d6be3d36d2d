package tagwright

import (
	"bytes"
	"io"
	"sync"
)

// lines hands on each whole line that is written to it. The line is valid only during that call.
type lines struct {
	take    func(line []byte)
	partial []byte
}

func (l *lines) Write(data []byte) (int, error) {
	for rest := data; ; {
		line, after, whole := bytes.Cut(rest, []byte{'\n'})
		if !whole {
			l.partial = append(l.partial, line...)
			return len(data), nil
		}
		if l.partial != nil {
			line, l.partial = append(l.partial, line...), nil
		}
		l.take(line)
		rest = after
	}
}

const lastWordsBytes = 1024

// log passes on the child's standard error, and keeps its end, which tells why the child exited.
type log struct {
	mu   sync.Mutex
	to   io.Writer
	tail []byte
}

func (l *log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail = append(l.tail, data...)
	l.tail = l.tail[max(0, len(l.tail)-lastWordsBytes):]
	// A log that cannot be written is no reason to stop the child.
	_, _ = l.to.Write(data)
	return len(data), nil
}

// note writes a text that is not the child's.
func (l *log) note(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = io.WriteString(l.to, text)
}

func (l *log) lastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if words := bytes.TrimSpace(l.tail); len(words) > 0 {
		return ": " + string(words)
	}
	return ""
}
