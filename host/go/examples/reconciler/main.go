// Command reconciler is an example of a controller that keeps its own I/O, and asks
// "tagwright serve" what to patch. It needs to get, list, watch and patch Deployments.
//
//	TAGWRIGHT_TOKEN=… reconciler -url https://tagwright.example:8080
//
// For a private certificate authority, set SSL_CERT_FILE.
package main

import (
	"flag"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	tagwright "tagwright.dev/go"
)

func main() {
	url := flag.String("url", "http://127.0.0.1:8080", "where tagwright serve listens")
	interval := flag.Duration("interval", 2*time.Minute, "how often to look for new tags")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))

	service := &tagwright.Client{
		URL:        *url,
		Token:      os.Getenv("TAGWRIGHT_TOKEN"),
		HTTPClient: &http.Client{Timeout: 5 * time.Minute},
	}
	if err := run(service, *interval); err != nil {
		ctrl.Log.Error(err, "stopped")
		os.Exit(1)
	}
}

func run(service *tagwright.Client, interval time.Duration) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	// "0" turns off a listener that would otherwise be open on every address.
	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).
		For(&appsv1.Deployment{}).
		Complete(&reconciler{cluster: manager.GetClient(), tagwright: service, interval: interval})
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
