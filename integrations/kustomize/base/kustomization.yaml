apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [billing.yaml]
configMapGenerator:
  # With a hash in its name, a fix would prune the ConfigMap that the failed run needs for its restart.
  - {name: billing-code, files: [billing.py], options: {disableNameSuffixHash: true}}
configurations: [batchline-fields.yaml]
