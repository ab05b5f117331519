apiVersion: apps/v1
kind: Deployment
metadata:
  name: hushwire
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: hushwire }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: hushwire }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: pointer
          image: hushwire:cpu
          args: [promote, --init, --to, /models/current]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: models, mountPath: /models }
            - { name: tmp, mountPath: /tmp }
      containers:
        - name: worker
          image: hushwire:cpu
          args: [run, --config, /etc/hushwire/hushwire.toml]
          envFrom:
            - secretRef: { name: hushwire, optional: true }
          ports:
            - { name: metrics, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
            # A swap holds two models for a moment, and a shadow is a third.
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # No subPath: it would stop the file from following the ConfigMap.
            - { name: settings, mountPath: /etc/hushwire, readOnly: true }
            - { name: models, mountPath: /models }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: hushwire } }
        - { name: models, persistentVolumeClaim: { claimName: hushwire-models } }
        - { name: tmp, emptyDir: {} }
---
# For scraping. Through it, a ServiceMonitor gives the series the job "hushwire".
apiVersion: v1
kind: Service
metadata:
  name: hushwire
  labels: { app.kubernetes.io/name: hushwire }
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: hushwire }
  ports:
    - { name: metrics, port: 9464, targetPort: metrics }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hushwire
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: hushwire }
