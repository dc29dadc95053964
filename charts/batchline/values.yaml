# The operator's image. None is published: `make images` builds and pushes it, and prints these values.
image:
  repository: localhost/batchline-operator
  tag: "" # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

runner:
  # The image for jobs that name none. Any image with Python 3.10 or later will do.
  image: docker.io/library/python:3.13-slim

# The claim batchline-joblogs, made in each namespace that runs jobs. A claim that exists is left as it is.
joblogs:
  accessMode: ReadWriteOnce # Keeps a namespace's runners on one node. With ReadWriteMany they spread.
  size: 10Gi
  storageClassName: "" # Default: the cluster's.
  partBytes: 10485760

# Where steps run, unless their job or they themselves have a nodeSelector.
placement:
  default: {} # Such as {nodeSelector: {pool: batch}, tolerations: [{key: batch, operator: Exists}]}
  programs: [] # Such as [{match: "payroll.*", nodeSelector: {pool: payroll}}]. The first match on `run` wins.

# Confines the operator to these namespaces, with no ClusterRole. Default: all.
watchNamespaces: []
# Turn off where another release, or an administrator, owns the CRDs.
installCRDs: true

# The operator's pods. One leads, and the others stand by.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 192Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
podAnnotations: {}
priorityClassName: ""
