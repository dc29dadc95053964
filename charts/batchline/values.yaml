# The operator's image. A release's chart names its own. Otherwise `make images` builds one, and prints these values.
image:
  repository: localhost/batchline-operator
  tag: "" # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

runner:
  # The image for jobs that name no image. Any image with Python 3.10 or later will do.
  image: docker.io/library/python:3.13-slim

# The claim batchline-joblogs, which holds joblogs, checkpoints and work files.
# The operator makes it in each namespace that runs jobs. A claim that exists is left as it is.
joblogs:
  accessMode: ReadWriteOnce # By default only the store server mounts it, so steps run on any node.
  size: 10Gi
  storageClassName: "" # Default: the cluster's default class.
  partBytes: 10485760 # A joblog is cut into files of about this size.
  retentionDays: null # Removes joblogs that nothing has written to for this many days. Default: keep them all.
  # The store server, the pod batchline-joblogs. It runs the operator's image, and no step starts without it.
  server:
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 384Mi}
    outageSeconds: 900 # How long an unfinished step waits for the server before it is Stopped.
    imagePullSecrets: [] # Such as [{name: registry}]. The Secret must be in each namespace that runs jobs.
    priorityClassName: ""
    tolerations: [] # Added to the tolerations in `placement`.

# The nodes that steps run on, unless the job or the step has its own nodeSelector.
placement:
  default: {} # Such as {nodeSelector: {pool: batch}, tolerations: [{key: batch, operator: Exists}]}
  programs: [] # Such as [{match: "payroll.*", nodeSelector: {pool: payroll}}]. The first match on `run` wins.

# For runners, store servers and the operator's own pods, wherever these have no setting of their own.
podDefaults:
  labels: {}
  annotations: {}
  imagePullSecrets: [] # Each Secret must be in every namespace that runs jobs, and in the operator's.
  resources: {} # Such as {limits: {cpu: 2, memory: 1Gi}}. Default for a runner: requests of 10m and 128Mi.
  priorityClassName: ""
  tolerations: []
  securityContext: {} # The pod's. Default: the user that the namespace assigns, or else 65532.

# Confines the operator to these namespaces, with no ClusterRole. Default: all.
watchNamespaces: []
# Turn off where another release, or an administrator, owns the CRDs.
installCRDs: true
# The cluster-wide policy that checks users' names and approvals, and the approver's role. Default: as installCRDs.
# Like the CRDs, a policy that has been installed stays until you delete it.
admissionPolicy: null

logFormat: text # Or json.
monitoring:
  serviceMonitor: false # This and `alerts` need the Prometheus Operator's CRDs.
  alerts: false
  dashboard: false # Makes a ConfigMap with the dashboard, labelled for Grafana's sidecar.
  labels: {} # Such as {release: kube-prometheus-stack}, so that Prometheus selects these objects.

# The operator's pods. One replica leads, and the others stand by.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 192Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
podAnnotations: {}
priorityClassName: ""
