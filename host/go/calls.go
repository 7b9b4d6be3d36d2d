package tagwright

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

const (
	// needsAtOnce bounds the calls that one run makes of its Provider at a time.
	needsAtOnce = 16
	// secretTimeout is how long the child waits for a Secret.
	secretTimeout = 30 * time.Second
)

// A call is a run that the child has under way.
type call struct {
	ctx      context.Context
	provider Provider
	turns    chan struct{}
	// last receives the message that ends the run.
	last chan incoming
}

// run gives the result as JSON.
func (c *child) run(ctx context.Context, message start, provider Provider) ([]byte, error) {
	// However the call ends, its provider is told to stop.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	call := &call{ctx, provider, make(chan struct{}, needsAtOnce), make(chan incoming, 1)}
	message.Run = c.register(call)
	defer c.forget(message.Run)
	if provider != nil {
		message.Provides = topics
	}
	line, err := c.encode(message)
	if err == nil {
		err = c.send(ctx, line)
	}
	if err != nil {
		return nil, err
	}
	select {
	case last := <-call.last:
		// The provider may have failed only because the context ended, and the result would blame it.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if last.Error != nil {
			return nil, last.Error
		}
		return last.Result, nil
	case <-c.life.Done():
		return nil, context.Cause(c.life)
	case <-ctx.Done():
		go c.send(context.Background(), fmt.Appendf(nil, `{"type":"cancel","run":%d}`+"\n", message.Run))
		return nil, ctx.Err()
	}
}

func (c *child) register(call *call) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastRun++
	c.calls[c.lastRun] = call
	return c.lastRun
}

func (c *child) forget(run uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calls, run)
}

// encode refuses what is too long, since the child would exit and take every other run with it.
func (c *child) encode(message any) ([]byte, error) {
	line, err := json.Marshal(message)
	if len(line) > c.maxMessage {
		detail := fmt.Sprintf("the message has %d bytes, and the limit is %d; raise --max-message", len(line), c.maxMessage)
		return nil, &Problem{Code: "too-large", Detail: detail}
	}
	return append(line, '\n'), err
}

// receive takes each line of the child. It never blocks, or one run could hold up the others.
func (c *child) receive(line []byte) {
	var message incoming
	if err := json.Unmarshal(line, &message); err != nil {
		c.kill(fmt.Errorf("it wrote what is not in the protocol: %.100q", line))
		return
	}
	if c.maxMessage == 0 {
		if message.Type != "hello" || message.Protocol != protocol || message.MaxMessage <= 0 {
			c.kill(fmt.Errorf("it does not speak protocol %d; use a tagwright of this module's version: %.100q", protocol, line))
			return
		}
		c.maxMessage = message.MaxMessage
		close(c.greeted)
		return
	}
	c.mu.Lock()
	call := c.calls[message.Run]
	c.mu.Unlock()
	switch {
	case message.Type == "need" && message.Kind == "secret":
		go c.answerSecret(message.need)
	case call == nil:
		// Its caller has gone, and the run is being cancelled.
	case message.Type == "need":
		go c.answerFor(call, message.need)
	case message.Type == "result" || message.Type == "error":
		c.forget(message.Run)
		call.last <- message
	}
}

func (c *child) answerSecret(need need) {
	ctx, cancel := context.WithTimeout(c.life, secretTimeout)
	defer cancel()
	c.answer(c.life, need, func() (any, error) {
		if c.secrets == nil {
			return nil, ErrAbsent
		}
		data, err := c.secrets(ctx, need.Namespace, need.Name)
		if data == nil {
			data = map[string][]byte{}
		}
		return data, err
	})
}

func (c *child) answerFor(call *call, need need) {
	select {
	case call.turns <- struct{}{}:
		defer func() { <-call.turns }()
		if call.ctx.Err() == nil {
			c.answer(call.ctx, need, func() (any, error) { return need.ask(call.ctx, call.provider) })
		}
	case <-call.ctx.Done():
	}
}

// answer tells the child what ask gives, even if that panics or ends its goroutine.
func (c *child) answer(ctx context.Context, need need, ask func() (any, error)) {
	var line []byte
	err := errors.New("the provider did not return")
	defer func() {
		if cause := recover(); cause != nil {
			c.log.note(fmt.Sprintf("tagwright: a provider panicked: %v\n%s", cause, debug.Stack()))
			err = fmt.Errorf("the provider panicked: %v", cause)
		}
		if err != nil {
			// Short enough for any limit that leaves room for a request.
			line, _ = json.Marshal(answer{Type: "answer", Need: need.Need, Failure: &Failure{Message: fmt.Sprintf("%.100v", err)}})
			line = append(line, '\n')
		}
		_ = c.send(ctx, line)
	}()
	line, err = c.encode(need.answered(ask()))
}
