// Package tagwright plans updates of container images and charts for a Go program.
//
// An [Engine] runs "tagwright engine" as a child process, which asks your [Provider] for what it needs.
// A [Client] calls the HTTP service that "tagwright serve" runs.
//
// Give either one resources, and apply the guarded patches that come back. An error from a method means
// that the call failed. What happened to each image is in the result's updates.
package tagwright
