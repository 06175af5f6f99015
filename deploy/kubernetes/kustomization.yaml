# kubectl create secret generic dialtongue --from-literal=DIALTONGUE_API_KEY=... --from-literal=DIALTONGUE_REDIS_URL=...
# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, scaling.yaml]
labels:
  - pairs:
      app.kubernetes.io/name: dialtongue
    includeSelectors: true
images:
  # Build it with BAKE=auto, and push it where the cluster can pull it.
  - name: dialtongue
    newName: registry.example.com/dialtongue
    newTag: 0.1.0
