# Installs the operator from a copy of this repository, and then the resources that need its CRDs.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: batch, namespace: flux-system}
spec:
  url: https://git.example.com/team/batch.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: batchline, namespace: flux-system}
spec:
  releaseName: batchline
  targetNamespace: batchline
  interval: 10m
  install: {createNamespace: true}
  chart:
    spec:
      chart: charts/batchline
      sourceRef: {kind: GitRepository, name: batch}
  values:
    image: {repository: registry.example.com/team/batchline-operator}
    joblogs: {retentionDays: 400}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: nightly, namespace: flux-system}
spec:
  path: integrations/kustomize/production
  sourceRef: {kind: GitRepository, name: batch}
  interval: 10m
  retryInterval: 30s # Until the CRDs are there.
  prune: true
  wait: true # Flux reads Batchline's conditions, so a failed job makes this fail.
  timeout: 30m
