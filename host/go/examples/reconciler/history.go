package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	tagwright "tagwright.dev/go"
)

// history is the Provider of one Deployment. It keeps the tags last written in a ConfigMap, which goes with the
// Deployment. An annotation would not do: "kubectl rollout undo" rolls those back too.
type history struct {
	tagwright.LeaveAll
	cluster    client.Client
	deployment *appsv1.Deployment
}

func (h history) LastWritten(ctx context.Context, key string) (string, error) {
	record := h.record()
	if err := h.cluster.Get(ctx, client.ObjectKeyFromObject(record), record); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	if tag, found := record.Data[field(key)]; found {
		return tag, nil
	}
	return "", tagwright.ErrAbsent
}

// remember stores what a plan wrote. No later plan would tell it again, so it tries more than once.
func (h history) remember(ctx context.Context, written map[string]string) error {
	if len(written) == 0 {
		return nil
	}
	record := h.record()
	if err := controllerutil.SetOwnerReference(h.deployment, record, h.cluster.Scheme()); err != nil {
		return err
	}
	record.Data = map[string]string{}
	for key, tag := range written {
		record.Data[field(key)] = tag
	}
	patch, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return retry.OnError(retry.DefaultBackoff, func(error) bool { return ctx.Err() == nil }, func() error {
		err := h.cluster.Patch(ctx, h.record(), client.RawPatch(types.MergePatchType, patch))
		if apierrors.IsNotFound(err) {
			return h.cluster.Create(ctx, record)
		}
		return err
	})
}

func (h history) record() *corev1.ConfigMap {
	name := "tagwright-" + string(h.deployment.UID)
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: h.deployment.Namespace, Name: name}}
}

// field makes any key fit a ConfigMap.
func field(key string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
}
