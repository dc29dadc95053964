# Installs the operator from a copy of this repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: batchline
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team/batch.git
    targetRevision: main
    path: charts/batchline
    helm:
      releaseName: batchline
      valuesObject:
        image: {repository: registry.example.com/team/batchline-operator}
        joblogs: {retentionDays: 400}
  destination:
    server: https://kubernetes.default.svc
    namespace: batchline
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true # Otherwise each CRD holds a copy of itself, and the largest is near the limit for that.
