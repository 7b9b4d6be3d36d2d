package tagwright

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

var (
	// ErrStopped is the cause of a call's error if the child has ended. The next call starts a new one.
	ErrStopped = errors.New("the engine's process ended")
	// ErrClosed is the cause of a call's error once the Engine is closed.
	ErrClosed = errors.New("the engine is closed")
)

// An Engine runs "tagwright engine" as a child process. The first call starts it, and so does the next call
// after it has died. The zero value is ready to use.
//
// It is safe for concurrent use as long as its fields are not changed. Share one, and close it at the end.
type Engine struct {
	// Path is the command. The default is "tagwright", on PATH.
	Path string
	// Args are the flags of "tagwright engine", such as "--grants=grants.yaml".
	Args []string
	// Env is the child's environment. Nil means this process's.
	Env []string
	// Stderr receives the child's log, and the stack of a Provider that panics. Nil means os.Stderr.
	Stderr io.Writer
	// Secrets gives the data of a Secret that a resource names, or ErrAbsent, so that the child can log in
	// and list tags itself. A login serves many calls, so ctx is that of none of them, and ends after 30 seconds.
	//
	// The name is within the resource's grant. If this is set and Args has no --grants, each namespace is a
	// tenant, which may name only its own Secrets.
	Secrets func(ctx context.Context, namespace, name string) (map[string][]byte, error)

	mu     sync.Mutex
	child  *child
	closed bool
}

// An Option changes one call of an Engine.
type Option func(*start)

// AsTenant puts a whole call under the grant with this name, whichever namespace its documents claim.
func AsTenant(name string) Option {
	return func(message *start) { message.Tenant = &name }
}

// Start starts the child unless it is running, and waits until it is ready. Calls do so too, but this finds
// a bad flag or a missing command early.
func (e *Engine) Start(ctx context.Context) error {
	if _, err := e.ready(ctx); err != nil {
		return fmt.Errorf("tagwright engine: %w", err)
	}
	return nil
}

// Plan tells what would change in the documents, what would not, and why. The provider is asked what the
// request leaves open, and may be nil.
func (e *Engine) Plan(ctx context.Context, request PlanRequest, provider Provider, options ...Option) (*Plan, error) {
	return run[Plan](ctx, e, start{Type: "plan", Request: request}, "Plan", provider, options)
}

// Check reports all that can be found without a registry.
func (e *Engine) Check(ctx context.Context, request PlanRequest, provider Provider, options ...Option) (*Check, error) {
	return run[Check](ctx, e, start{Type: "check", Request: request}, "Check", provider, options)
}

// Select chooses a tag for one image.
func (e *Engine) Select(ctx context.Context, request SelectRequest, provider Provider, options ...Option) (*Selection, error) {
	return run[Selection](ctx, e, start{Type: "select", Request: request}, "Selection", provider, options)
}

// Policies lists the strategies, gates and writers that may be used.
func (e *Engine) Policies(ctx context.Context, options ...Option) ([]Policy, error) {
	list, err := run[policyList](ctx, e, start{Type: "policies"}, "PolicyList", nil, options)
	if err != nil {
		return nil, err
	}
	return list.Policies, nil
}

// Close ends the child and waits for that. Calls that are under way, and all later ones, fail with ErrClosed.
func (e *Engine) Close() {
	e.mu.Lock()
	e.closed = true
	child := e.child
	e.mu.Unlock()
	if child != nil {
		child.close()
	}
}

func run[Result any](ctx context.Context, e *Engine, message start, kind string, provider Provider, options []Option) (*Result, error) {
	for _, option := range options {
		option(&message)
	}
	var result *Result
	child, err := e.ready(ctx)
	if err == nil {
		var answer []byte
		if answer, err = child.run(ctx, message, provider); err == nil {
			result, err = decode[Result](answer, kind)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("tagwright %s: %w", message.Type, err)
	}
	return result, nil
}

func (e *Engine) ready(ctx context.Context) (*child, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	child, err := e.running()
	if err != nil {
		return nil, err
	}
	select {
	case <-child.greeted:
		return child, nil
	case <-child.life.Done():
		return nil, context.Cause(child.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (e *Engine) running() (*child, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, ErrClosed
	}
	if e.child == nil || e.child.life.Err() != nil {
		child, err := startChild(e)
		if err != nil {
			return nil, err
		}
		e.child = child
	}
	return e.child, nil
}
