package tagwright

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// closeTimeout is more than the child gives its runs once its input has closed.
const closeTimeout = 10 * time.Second

// A child is one process of "tagwright engine", from its start to its end.
type child struct {
	// life ends when the child is closed, or else once its process is gone. Its cause says why.
	life context.Context
	end  context.CancelCauseFunc
	kill context.CancelCauseFunc
	// exited is closed once the process is gone.
	exited chan struct{}
	// greeted is closed once maxMessage is set.
	greeted    chan struct{}
	maxMessage int
	// outgoing leads to the only goroutine that writes, so that no call blocks on a pipe.
	outgoing chan []byte
	log      *log
	secrets  func(context.Context, string, string) (map[string][]byte, error)

	mu      sync.Mutex
	calls   map[uint64]*call
	lastRun uint64
}

func startChild(e *Engine) (*child, error) {
	c := &child{
		exited:   make(chan struct{}),
		greeted:  make(chan struct{}),
		outgoing: make(chan []byte),
		log:      &log{to: e.Stderr},
		secrets:  e.Secrets,
		calls:    map[uint64]*call{},
	}
	if c.log.to == nil {
		c.log.to = os.Stderr
	}
	arguments := append([]string{"engine"}, e.Args...)
	if e.Secrets != nil {
		arguments = append(arguments, "--ask-for-secrets")
	}
	var alive context.Context
	alive, c.kill = context.WithCancelCause(context.Background())
	c.life, c.end = context.WithCancelCause(context.Background())

	command := exec.CommandContext(alive, cmp.Or(e.Path, "tagwright"), arguments...)
	command.Env, command.Stdout, command.Stderr = e.Env, &lines{take: c.receive}, c.log
	// A program that the child has started may outlive it, and keep its pipes open.
	command.WaitDelay = time.Second
	stdin, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the engine; install tagwright, or set Engine.Path: %w", err)
	}
	// A write that blocks ends when its pipe is closed.
	context.AfterFunc(c.life, func() { stdin.Close() })
	go c.write(stdin)
	go func() {
		defer close(c.exited)
		_ = command.Wait()
		if why := context.Cause(alive); why != nil {
			c.end(fmt.Errorf("%w: %v", ErrStopped, why))
		} else {
			c.end(fmt.Errorf("%w: %v%s", ErrStopped, command.ProcessState, c.log.lastWords()))
		}
	}()
	return c, nil
}

func (c *child) write(stdin io.Writer) {
	for {
		select {
		case line := <-c.outgoing:
			// It has died, or no longer reads. Its exit status says more than this error would.
			if _, err := stdin.Write(line); err != nil {
				c.awaitExit()
				return
			}
		case <-c.life.Done():
			return
		}
	}
}

// send gives up when ctx or the child ends.
func (c *child) send(ctx context.Context, line []byte) error {
	select {
	case c.outgoing <- line:
		return nil
	case <-c.life.Done():
		return context.Cause(c.life)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *child) close() {
	c.end(ErrClosed)
	c.awaitExit()
}

func (c *child) awaitExit() {
	timer := time.AfterFunc(closeTimeout, func() { c.kill(io.ErrClosedPipe) })
	defer timer.Stop()
	<-c.exited
}
