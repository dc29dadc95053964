{{- $name := include "batchline.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "batchline.labels" . | nindent 4 }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
{{ include "batchline.role" (dict "root" $ "name" "operator" "namespace" $namespace) }}
rules:
  # It patches to remove a request that it has acted on, and to give a chain's job its spec.
  # It deletes for ttlSecondsAfterFinished, and for a schedule's historyLimits.
  - {apiGroups: [batchline.dev], resources: [batchjobs, batchchains], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [batchline.dev], resources: [batchschedules, batchqueues, batchpools], verbs: [get, list, watch]}
  - apiGroups: [batchline.dev]
    resources: [batchjobs/status, batchchains/status, batchschedules/status, batchqueues/status, batchpools/status]
    verbs: [patch]
  - {apiGroups: [""], resources: [pods/portforward], resourceNames: [batchline-joblogs], verbs: [get, create]}
  # Before an upgrade replaces a store server, a container in its pod has the node pull the next image.
  - {apiGroups: [""], resources: [pods/ephemeralcontainers], resourceNames: [batchline-joblogs], verbs: [patch]}
  # A stop reaches a runner as an annotation on its pod.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  # The runner's code, and each execution's spec. It lists and deletes those of earlier releases' runners.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, services], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, services], resourceNames: [batchline-joblogs], verbs: [get, list, watch]}
  # Only Events say why a volume cannot be mounted or provisioned.
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
  # They say which user a pod must run as, and whether it gets its requests from elsewhere.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [limitranges], verbs: [list]}
{{- end }}
---
{{ include "batchline.role" (dict "root" . "name" "lease" "namespace" .Release.Namespace) }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: [{{ $name }}]}
