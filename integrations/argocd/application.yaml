# Keeps a folder of Batchline resources applied. Self-healing leaves the stop and restart annotations alone.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: nightly
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team/batch.git
    targetRevision: main
    path: integrations/kustomize/production
  destination:
    server: https://kubernetes.default.svc
    namespace: billing
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    retry: {limit: 0} # By default a failed sync is tried five times more, and each try runs the hooks again.
    syncOptions: [ServerSideApply=true]
