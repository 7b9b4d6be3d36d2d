# An example for the Prometheus Operator. It needs that operator's CRDs, so kustomization.yaml leaves it out.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: tagwright, namespace: tagwright}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tagwright}
  endpoints: [{port: http}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: tagwright, namespace: tagwright}
spec:
  groups:
    - name: tagwright
      rules:
        # Only cycles of the interval count, since a webhook's may end while those are stuck. The window must
        # hold several intervals. With shards, repeat the rule for each job.
        - alert: TagwrightCyclesStalled
          expr: |
            absent(increase(tagwright_cycle_duration_seconds_count{job="tagwright", cause="interval"}[15m]) > 0)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: tagwright has finished no cycle for 25 minutes, so no image is being updated
            description: Its log says whether it lacks the Lease, may not list a kind, or cannot save its history.
