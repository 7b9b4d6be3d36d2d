package tagwright

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// decode reads a result of some kind.
func decode[Result any](answer []byte, kind string) (*Result, error) {
	// Any JSON object would decode as a plan with nothing to do.
	var header struct{ APIVersion, Kind string }
	if json.Unmarshal(answer, &header) != nil || header.APIVersion != "tagwright.dev/v1" || header.Kind != kind {
		return nil, fmt.Errorf("the answer is no %s: %.100q", kind, answer)
	}
	var result Result
	return &result, json.Unmarshal(answer, &result)
}

// A Plan is what would change, what would not, and why.
type Plan struct {
	// Updates has one entry for every configured image.
	Updates []Update `json:"updates"`
	Patches []Patch  `json:"patches"`
	// Files has the new text of each YAML text and repository file that changes.
	Files        []File       `json:"files"`
	Repositories []Repository `json:"repositories"`
	Diagnostics  Diagnostics  `json:"diagnostics"`
	// Written comes only from an Engine. Store it once the changes are applied, and give each value back from
	// [Provider.LastWritten], so that a rollback is respected.
	Written map[string]string `json:"written,omitempty"`
}

// A Check is all that can be found without a registry.
type Check struct {
	// Images counts the configured images.
	Images       int          `json:"images"`
	Repositories []Repository `json:"repositories"`
	Diagnostics  Diagnostics  `json:"diagnostics"`
}

// A Selection is the choice for one image.
type Selection struct {
	Update
	Rejected    []Rejected  `json:"rejected"`
	Diagnostics Diagnostics `json:"diagnostics"`
}

// Rejected is a tag that was not chosen.
type Rejected struct {
	Tag    string `json:"tag"`
	Reason string `json:"reason"`
}

// An Update is the outcome for one configured image.
type Update struct {
	// Resource is nil in a Selection.
	Resource *Resource `json:"resource"`
	Alias    string    `json:"alias"`
	// Type is "image" or "chart".
	Type string `json:"type"`
	// Image is the normalised name of either.
	Image string `json:"image"`
	// File and Line say where its version is. They are empty in a Selection.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Status Status `json:"status"`
	// Code is set if the image is held, refused or failed. A diagnostic has the same code.
	Code string `json:"code"`
	// From is nil if what is in use is unknown.
	From *Version `json:"from"`
	// To is nil if the image is held, refused or failed.
	To       *Version   `json:"to"`
	Reason   string     `json:"reason"`
	Policies []PolicyID `json:"policies"`
	Places   []Place    `json:"places"`
	// Moves are the images that change with a chart.
	Moves []ImageMove `json:"moves,omitempty"`
	// Link is the source of the new version, if that is known.
	Link string `json:"link,omitempty"`
	// NextCheck is when a better version stops waiting, so that it is worth planning again.
	NextCheck *time.Time `json:"nextCheck,omitempty"`
	// Gated is set by Explain.
	Gated []Gated `json:"gated,omitempty"`
}

// Gated is a version that a gate did not pass.
type Gated struct {
	Tag    string `json:"tag"`
	Gate   string `json:"gate"`
	Reason string `json:"reason"`
	// Until is nil unless its wait ends by itself.
	Until *time.Time `json:"until,omitempty"`
}

// An ImageMove is an image that comes, goes or changes with a chart.
type ImageMove struct {
	Image string `json:"image"`
	// From is empty if the image is new, and To if it is gone.
	From string `json:"from"`
	To   string `json:"to"`
}

// Status is what happens to an image.
type Status string

const (
	// StatusUpdated means that the plan changes it.
	StatusUpdated Status = "updated"
	// StatusCurrent means that it has the best tag already.
	StatusCurrent Status = "current"
	// StatusHeld is a deliberate wait.
	StatusHeld Status = "held"
	// StatusRefused means that the configuration cannot work.
	StatusRefused Status = "refused"
	// StatusFailed means that a registry, a repository or a policy broke. Trying again may help.
	StatusFailed Status = "failed"
)

// A Version is a tag, a digest or both.
type Version struct {
	Tag    string `json:"tag"`
	Digest string `json:"digest"`
}

// String gives TAG or TAG@DIGEST.
func (v Version) String() string {
	if v.Digest == "" {
		return v.Tag
	}
	return v.Tag + "@" + v.Digest
}

// A Resource names a Kubernetes object.
type Resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// A Place is one use of an image.
type Place struct {
	ID   string `json:"id"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Layers are what gives it a value, lowest first.
	Layers []Layer `json:"layers"`
}

// A Layer gives an image a value.
type Layer struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Value is nil if the run cannot read the layer.
	Value *string `json:"value"`
	Wins  bool    `json:"wins"`
}

// Objects is the File of a Patch for an object. Its Document is then an index of PlanRequest.Documents.
const Objects = "documents"

// A Patch has the changes to one resource or document.
type Patch struct {
	// Resource is nil if the document is no resource, such as a values file.
	Resource *Resource `json:"resource"`
	// File is Objects, or the Name of one of Plan.Files.
	File string `json:"file"`
	// Document counts from 0.
	Document int `json:"document"`
	// JSONPatch is ready to send as application/json-patch+json. It fails if the object has changed.
	JSONPatch json.RawMessage `json:"jsonPatch"`
	// MergePatch is ready to send as application/merge-patch+json.
	MergePatch json.RawMessage `json:"mergePatch"`
}

// A File is a text after the changes, with every other byte kept.
type File struct {
	// Name is what patches and diagnostics call it.
	Name string `json:"name"`
	// Repository and Path are its keys in PlanRequest.Files, or would be if the file were not new, or
	// what a Provider was asked for. Both are empty for one of PlanRequest.Documents.
	Repository string `json:"repository"`
	Path       string `json:"path"`
	// Branch is set for the file of a Provider.
	Branch string `json:"branch,omitempty"`
	Text   string `json:"text"`
}

// A Repository is one that files were read from.
type Repository struct {
	URL    string `json:"url"`
	Commit string `json:"commit"`
}

// A Diagnostic is something that a person should read. Its texts quote manifests and registries.
type Diagnostic struct {
	Severity Severity  `json:"severity"`
	Code     string    `json:"code"`
	Message  string    `json:"message"`
	Help     string    `json:"help"`
	File     string    `json:"file"`
	Line     int       `json:"line"`
	Resource *Resource `json:"resource"`
	Alias    string    `json:"alias"`
}

// Diagnostics are errors, warnings and notes.
type Diagnostics []Diagnostic

// HasErrors reports whether some image was refused or failed. The patches of the others are still sound.
func (all Diagnostics) HasErrors() bool {
	return slices.ContainsFunc(all, func(one Diagnostic) bool { return one.Severity == SeverityError })
}

// Severity is how much a Diagnostic matters.
type Severity string

// The severities.
const (
	SeverityNote    Severity = "note"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

// A PolicyID names the exact component that ran.
type PolicyID struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

type policyList struct {
	Policies []Policy `json:"policies"`
}

// A Policy is a strategy or a writer.
type Policy struct {
	PolicyID
	// Kind is "strategy" or "writer".
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	// Options has the NAME of each setting option.NAME that it takes.
	Options []string `json:"options"`
	// Serves has the kinds of resource that a writer claims.
	Serves []string `json:"serves"`
}
