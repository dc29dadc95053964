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
  - {apiGroups: [batchline.dev], resources: [batchjobs], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [batchline.dev], resources: [batchchains], verbs: [get, list, watch, patch]}
  - {apiGroups: [batchline.dev], resources: [batchjobs/status, batchchains/status], verbs: [patch]}
  # A stop reaches a runner as an annotation on its pod.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  # The runner's code, each execution's spec, and the joblog claim.
  - {apiGroups: [""], resources: [configmaps, persistentvolumeclaims], verbs: [get, create]}
  # Only Events say why a volume cannot be mounted or provisioned.
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
{{- end }}
---
{{ include "batchline.role" (dict "root" . "name" "lease" "namespace" .Release.Namespace) }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: [{{ $name }}]}
