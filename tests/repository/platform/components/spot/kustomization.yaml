apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: NodePool, name: batch}
    path: spot.yaml
