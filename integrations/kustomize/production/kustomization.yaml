apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: billing
resources: [namespace.yaml, ../base]
images:
  - {name: docker.io/library/python, newTag: 3.13-slim}
patches:
  - target: {kind: BatchSchedule, name: billing}
    patch: |
      - {op: replace, path: /spec/job/parameters/region, value: europe}
