# Needs prometheus-adapter to offer hushwire_lag_records, summed by pod.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: hushwire
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: hushwire }
  minReplicas: 2
  # No more than the input has partitions: further workers only stand by.
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric: { name: hushwire_lag_records }
        target: { type: AverageValue, averageValue: "50000" }
  # Each change is a rebalance, so wait until a backlog, or its absence, has lasted.
  behavior:
    scaleUp: { stabilizationWindowSeconds: 60 }
    scaleDown: { stabilizationWindowSeconds: 600 }
