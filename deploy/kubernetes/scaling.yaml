apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: dialtongue
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: dialtongue }
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
  behavior:
    scaleDown: { stabilizationWindowSeconds: 600 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dialtongue
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: dialtongue }
