apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../platform/base, flux.yaml]
patches:
  - path: log-agent.yaml
