// Command reconciler is an example of a controller that embeds tagwright as a child process. It keeps the images
// of annotated Deployments current, logs in with their namespace's pull secrets, and respects rollbacks.
//
// It needs to get, list, watch and patch Deployments, to get Secrets, and to get, create and patch ConfigMaps.
//
//	reconciler -tagwright /usr/local/bin/tagwright
package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	tagwright "tagwright.dev/go"
)

func main() {
	path := flag.String("tagwright", "tagwright", "the command")
	interval := flag.Duration("interval", 2*time.Minute, "how often to look for new tags")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))

	if err := run(ctrl.SetupSignalHandler(), *path, *interval); err != nil {
		ctrl.Log.Error(err, "stopped")
		os.Exit(1)
	}
}

func run(ctx context.Context, path string, interval time.Duration) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		// "0" turns off a listener that would otherwise be open on every address.
		Metrics: metrics.Options{BindAddress: "0"},
		// A cache would hold every Secret of the cluster, and a stale history would undo a rollback.
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}}},
	})
	if err != nil {
		return err
	}
	cluster := manager.GetClient()

	engine := &tagwright.Engine{Path: path, Secrets: secretsOf(cluster)}
	defer engine.Close()
	if err := engine.Start(ctx); err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).
		For(&appsv1.Deployment{}).
		Complete(&reconciler{cluster: cluster, engine: engine, interval: interval})
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

// secretsOf hands over the logins, so that the engine can list tags itself. It asks only for a Secret of the
// namespace whose Deployment names it.
func secretsOf(cluster client.Reader) func(context.Context, string, string) (map[string][]byte, error) {
	return func(ctx context.Context, namespace, name string) (map[string][]byte, error) {
		var secret corev1.Secret
		err := cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret)
		if apierrors.IsNotFound(err) {
			return nil, tagwright.ErrAbsent
		}
		return secret.Data, err
	}
}
