package tagwright

import "time"

// A PlanRequest asks about some resources. Only Documents is required.
type PlanRequest struct {
	// Documents holds resources, as anything that marshals to a JSON object with apiVersion and kind,
	// and YAML texts, as strings.
	Documents []any `json:"documents"`
	// Tags, unless it is nil, is used in place of any registry. Its keys are repositories.
	Tags map[string][]Tag `json:"tags,omitzero"`
	// Files holds texts by the URL of their repository, then by their path in it. To read a path that is not
	// given fails the images that depend on it, unless Complete or Absent covers it.
	Files map[string]map[string]string `json:"files,omitzero"`
	// Complete names, by a URL of Files, the folders of which every file is given. The empty path is the root.
	Complete map[string][]string `json:"complete,omitzero"`
	// Absent names, by a URL of Files, the paths at which there is neither a file nor a folder.
	Absent map[string][]string `json:"absent,omitzero"`
	// Delivery says what the documents are. The default is DeliveryFiles.
	Delivery Delivery `json:"delivery,omitzero"`
	// ArgoCDNamespace is where Argo CD runs. The default is that of --argocd-namespace.
	ArgoCDNamespace string `json:"argocdNamespace,omitzero"`
	// Now is the time of the run. The default is the present.
	Now time.Time `json:"now,omitzero"`
	// Explain fills in Update.Places.
	Explain bool `json:"explain,omitzero"`
	// MergePatches fills in Patch.MergePatch.
	MergePatches bool `json:"mergePatches,omitzero"`
}

// Delivery says what documents are, and so where their patches go.
type Delivery string

const (
	// DeliveryFiles is for files, which will be edited.
	DeliveryFiles Delivery = "files"
	// DeliveryCluster is for live objects, which something else may own and put back.
	DeliveryCluster Delivery = "cluster"
)

// A SelectRequest asks about one image. Only Image is required.
type SelectRequest struct {
	// Image is IMAGE[:CONSTRAINT], as in an image list.
	Image string `json:"image"`
	// Current is the tag in use, perhaps with @DIGEST.
	Current string `json:"current,omitzero"`
	// Strategy orders the tags. The default is "auto".
	Strategy string `json:"strategy,omitzero"`
	// Settings are keyed as annotations are, without prefix or alias.
	Settings map[string]string `json:"settings,omitzero"`
	// Tags, unless it is nil, is used in place of any registry. Its keys are repositories.
	Tags map[string][]Tag `json:"tags,omitzero"`
	// Now is the time of the run. The default is the present.
	Now time.Time `json:"now,omitzero"`
	// Explain fills in Selection.Rejected.
	Explain bool `json:"explain,omitzero"`
}

// A Tag is what a registry would say. The details count only with a Digest.
type Tag struct {
	Tag         string            `json:"tag"`
	Digest      string            `json:"digest,omitzero"`
	Created     time.Time         `json:"created,omitzero"`
	Platforms   []string          `json:"platforms,omitzero"`
	Labels      map[string]string `json:"labels,omitzero"`
	Annotations map[string]string `json:"annotations,omitzero"`
}

// Tags makes tags that have only a name.
func Tags(names ...string) []Tag {
	tags := make([]Tag, len(names))
	for i, name := range names {
		tags[i].Tag = name
	}
	return tags
}
