apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [billing.yaml]
configMapGenerator:
  - {name: billing-code, files: [billing.py]}
configurations: [batchline-fields.yaml]
