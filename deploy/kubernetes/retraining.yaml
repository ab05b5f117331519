apiVersion: batch/v1
kind: CronJob
metadata:
  name: hushwire-retrain
spec:
  schedule: "0 3 * * 1"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 7200
      backoffLimit: 2
      # A wrong command line, or a candidate that was refused as worse, would be so again.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: { operator: In, values: [2, 3] }
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: trainer
              image: hushwire:trainer
              # Status 4 means that there was nothing new to learn from, which is no failure.
              command: [sh, -c, 'hushwire "$@"; status=$?; [ $status = 4 ] || exit $status', sh]
              args:
                - retrain
                - --test
                - /data/test.csv
                - --out
                - /models
                - --promote
                - --config
                - /etc/hushwire/hushwire.toml
              envFrom:
                - secretRef: { name: hushwire, optional: true }
              resources:
                requests: { cpu: "2", memory: 2Gi }
                limits: { memory: 4Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: settings, mountPath: /etc/hushwire, readOnly: true }
                - { name: data, mountPath: /data, readOnly: true }
                - { name: models, mountPath: /models }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - { name: settings, configMap: { name: hushwire } }
            - { name: data, persistentVolumeClaim: { claimName: hushwire-data } }
            - { name: models, persistentVolumeClaim: { claimName: hushwire-models } }
            - { name: tmp, emptyDir: {} }
