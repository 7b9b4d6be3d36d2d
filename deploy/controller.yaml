apiVersion: apps/v1
kind: Deployment
metadata: {name: tagwright, namespace: tagwright}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tagwright}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tagwright}
    spec:
      serviceAccountName: tagwright
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: tagwright
          args:
            - controller
            - --namespace=argocd
            - --lease=tagwright
            - --listen=0.0.0.0:8080
            - --log-format=json
            - --render-jobs=2
            - --webhook-secrets=/etc/tagwright/webhooks
          env:
            - {name: GIT_COMMIT_USER, value: tagwright}
            - {name: GIT_COMMIT_EMAIL, value: tagwright@git.example}
            # For --notify, since such a URL is often its own password.
            - name: TAGWRIGHT_NOTIFY
              valueFrom:
                secretKeyRef: {name: tagwright-notify, key: url, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          # It listens once its policies are compiled.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            # 2Gi for the controller, and 1Gi for each render: two, and one kept for another tenant.
            # Add 4Gi once grants give tenants policies: two may be compiled at a time.
            limits: {memory: 5Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /home/tagwright}
            - {name: tmp, mountPath: /tmp}
            - {name: webhooks, mountPath: /etc/tagwright/webhooks, readOnly: true}
      volumes:
        # Caches alone: the history is in ConfigMaps.
        - {name: home, emptyDir: {}}
        # Each render has its scratch folder here.
        - {name: tmp, emptyDir: {medium: Memory}}
        - name: webhooks
          secret: {secretName: tagwright-webhooks, optional: true}
---
apiVersion: v1
kind: Service
metadata:
  name: tagwright
  namespace: tagwright
  labels: {app.kubernetes.io/name: tagwright}
spec:
  selector: {app.kubernetes.io/name: tagwright}
  ports:
    - {name: http, port: 8080, targetPort: http}
