apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
spec:
  source: {repoURL: "https://example.com/platform.git", path: apps/shop}
  destination: {namespace: shop}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: exporter, namespace: argocd}
spec:
  source:
    repoURL: https://example.com/platform.git
    path: charts/exporter
    helm:
      valueFiles: [values-staging.yaml]
  destination: {namespace: monitoring}
