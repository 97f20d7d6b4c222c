apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../platform/base, argo.yaml]
components: [../../platform/components/spot]
