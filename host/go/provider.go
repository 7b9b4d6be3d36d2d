package tagwright

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrAbsent is how a Provider says that there is no such thing. No other error means that, not even
	// fs.ErrNotExist: a file that is absent may be written anew.
	ErrAbsent = errors.New("there is no such thing")
	// ErrLeft is how a Provider leaves a need to the child's own registry client, checkouts and state.
	ErrLeft = errors.New("left to the engine")
)

// A Provider answers the needs of one call from your own clients. Embed [LeaveAll], and write only the methods
// that you want.
//
// They are called from several goroutines, with a context that ends with the call. An error other than
// [ErrAbsent] and [ErrLeft] fails the images that depend on the answer, and so does a panic. Its text goes into
// the plan, so it must hold no secret. Never share an answer between needs whose Grant differs.
type Provider interface {
	// Tags gives every tag of an image, or every version of a chart. A listing that broke off is an error.
	Tags(ctx context.Context, image Image) ([]string, error)
	// Digest gives the digest that a tag has now, never one from a cache. A digest may stand for the tag.
	Digest(ctx context.Context, image Image, tag string) (string, error)
	// Build describes the image that a tag or digest names.
	Build(ctx context.Context, image Image, tag string) (Build, error)

	// Branch gives the branch that a source follows: "main" for "HEAD". For a tag or a commit it gives ErrAbsent.
	// With ErrLeft the whole repository is left. Otherwise File and List must answer for it, from one commit.
	Branch(ctx context.Context, source Source) (string, error)
	// File gives the bytes of a file, which are not nil even if it is empty. A folder is ErrAbsent. Grants go by
	// the path, so do not follow a symbolic link: give an error.
	File(ctx context.Context, branch Source, path string) ([]byte, error)
	// List gives the file at path, or every file below that folder at any depth, hidden ones too. All paths
	// are from the repository's root, which is the empty path.
	List(ctx context.Context, branch Source, path string) ([]string, error)

	// LastWritten gives what an earlier [Plan.Written] had under this key, or ErrAbsent.
	LastWritten(ctx context.Context, key string) (string, error)
	// Resources gives the live objects of any kind with this name, each with its kind and status, for gates.
	Resources(ctx context.Context, namespace, name string) ([]any, error)
}

// An Image is an image repository or a chart, and whose login to use for it.
type Image struct {
	// Name is normalised: "docker.io/library/redis", or "https://charts.example/queue".
	Name  string `json:"name"`
	Chart bool   `json:"chart"`
	// Credential is the rule's pull-secret, such as "pullsecret:shop/registry". It is within the grant.
	Credential string `json:"credential"`
	// PodSecrets count if there is no Credential. Each is NAMESPACE/NAME: the pod's pull secrets under Keel's
	// rules, or the Secret of a chart's source.
	PodSecrets []string `json:"podSecrets"`
	// Grant is the tenant that asks. It is empty for the operator.
	Grant string `json:"grant"`
	// MayUseOwnLogin is whether the operator's own logins may serve it.
	MayUseOwnLogin bool `json:"mayUseOwnLogin"`
}

// A Build describes an image. Only Digest is required.
type Build struct {
	// Digest is that of the index, if the image has one.
	Digest  string    `json:"digest"`
	Created time.Time `json:"created,omitzero"`
	// Platforms are written as "linux/amd64".
	Platforms   []string          `json:"platforms,omitzero"`
	Labels      map[string]string `json:"labels,omitzero"`
	Annotations map[string]string `json:"annotations,omitzero"`
}

// A Source is a git repository at a revision.
type Source struct {
	// URL is as a manifest spells it.
	URL string `json:"url"`
	// Revision is empty for the default branch. In File and List, it is what Branch gave.
	Revision string `json:"revision"`
	// Grant is the tenant that asks. It is empty for the operator.
	Grant string `json:"grant"`
	// Project is the Argo CD project that asks, if any. Another project's login must not be used.
	Project string `json:"project"`
}

// A Failure is an error of a Provider that says more than its text.
type Failure struct {
	Message string `json:"message"`
	// Code is the diagnostic's. The default depends on the need, as "registry-error" does.
	Code string `json:"code,omitzero"`
	// Help says what to do.
	Help string `json:"help,omitzero"`
	// Lasting means that trying again cannot help, so the image is refused rather than failed. It does not
	// count for repositories.
	Lasting bool `json:"lasting,omitzero"`
}

func (f *Failure) Error() string { return f.Message }

// LeaveAll is a Provider that leaves every need to the child.
type LeaveAll struct{}

func (LeaveAll) Tags(context.Context, Image) ([]string, error)            { return nil, ErrLeft }
func (LeaveAll) Digest(context.Context, Image, string) (string, error)    { return "", ErrLeft }
func (LeaveAll) Build(context.Context, Image, string) (Build, error)      { return Build{}, ErrLeft }
func (LeaveAll) Branch(context.Context, Source) (string, error)           { return "", ErrLeft }
func (LeaveAll) File(context.Context, Source, string) ([]byte, error)     { return nil, ErrLeft }
func (LeaveAll) List(context.Context, Source, string) ([]string, error)   { return nil, ErrLeft }
func (LeaveAll) LastWritten(context.Context, string) (string, error)      { return "", ErrLeft }
func (LeaveAll) Resources(context.Context, string, string) ([]any, error) { return nil, ErrLeft }
