# Bundles and their pointer, shared by the workers and the retraining job.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hushwire-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 10Gi }
---
# Labelled files for retraining. It must hold test.csv.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hushwire-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
