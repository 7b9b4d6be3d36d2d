package main

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tagwright "tagwright.dev/go"
)

// reconciler keeps the images of annotated Deployments current.
type reconciler struct {
	cluster client.Client
	engine  *tagwright.Engine
	// interval is how often to look for new tags.
	interval time.Duration
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	log := ctrl.LoggerFrom(ctx)

	var deployment appsv1.Deployment
	if err := r.cluster.Get(ctx, request.NamespacedName, &deployment); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// Typed objects may lack their kind, and the writer is chosen by it.
	deployment.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))

	history := history{cluster: r.cluster, deployment: &deployment}
	documents := tagwright.PlanRequest{Documents: []any{&deployment}, Delivery: tagwright.DeliveryCluster}
	// If the child has died, the retry starts a new one.
	plan, err := r.engine.Plan(ctx, documents, history)
	if err != nil {
		return ctrl.Result{}, err
	}
	for _, found := range plan.Diagnostics {
		log.Info("diagnostic", "severity", found.Severity, "code", found.Code, "message", found.Message)
	}
	if len(plan.Updates) == 0 {
		return ctrl.Result{}, nil
	}

	for _, patch := range plan.Patches {
		// A rule may aim at git, which this controller does not write.
		if patch.File != tagwright.Objects {
			return ctrl.Result{}, fmt.Errorf("the plan changes %s, which is not in the cluster", patch.File)
		}
	}
	for _, patch := range plan.Patches {
		err := r.cluster.Patch(ctx, &deployment, client.RawPatch(types.JSONPatchType, patch.JSONPatch))
		// The API server calls a failed "test" invalid. An error is retried, with a new plan.
		if apierrors.IsInvalid(err) {
			return ctrl.Result{}, fmt.Errorf("the patch was rejected, and may be stale: %w", err)
		} else if err != nil {
			return ctrl.Result{}, err
		}
	}
	// Only now: a tag that was remembered but never applied would look like a rollback.
	if err := history.remember(ctx, plan.Written); err != nil {
		return ctrl.Result{}, fmt.Errorf("the images are updated, but a rollback will not be recognised: %w", err)
	}
	for _, update := range plan.Updates {
		if update.Status == tagwright.StatusUpdated {
			log.Info("updated", "image", update.Image, "to", update.To.String(), "reason", update.Reason)
		}
	}
	return ctrl.Result{RequeueAfter: r.interval}, nil
}
