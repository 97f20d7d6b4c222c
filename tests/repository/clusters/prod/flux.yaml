apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./apps/shop
  targetNamespace: shop
  postBuild:
    substitute: {WEB_MEMORY: 1Gi}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: exporter, namespace: monitoring}
spec:
  chart:
    spec:
      chart: ./charts/exporter
      sourceRef: {kind: GitRepository, name: flux-system}
  values:
    memory: 128Mi
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: scanner, namespace: security}
spec:
  chart:
    spec:
      chart: scanner
      sourceRef: {kind: HelmRepository, name: vendor}
