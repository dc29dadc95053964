{{- if not .Values.watchNamespaces }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "batchline.name" . }}-view
  labels:
    {{- include "batchline.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [batchline.dev]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "batchline.name" . }}-edit
  labels:
    {{- include "batchline.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [batchline.dev]
    resources: [batchjobs, batchchains, batchschedules, batchqueues, batchpools]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
# Not part of `view`, since joblogs can hold anything that an application prints. Bind it in a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty $namespace | ternary "ClusterRole" "Role" }}
metadata:
  name: {{ include "batchline.name" $ }}-log-reader
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "batchline.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [batchline.dev], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/portforward], resourceNames: [batchline-joblogs], verbs: [get, create]}
{{- end }}
{{- if include "batchline.hasPolicy" . }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
# Only the admission policy keeps its `patch` to the answer, so it is never installed without that.
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty $namespace | ternary "ClusterRole" "Role" }}
metadata:
  name: {{ include "batchline.name" $ }}-approver
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "batchline.labels" $ | nindent 4 }}
    {{- if empty $namespace }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- end }}
rules:
  - {apiGroups: [batchline.dev], resources: [batchjobs, batchchains, batchschedules, batchqueues, batchpools], verbs: [get, list, watch]}
  - {apiGroups: [batchline.dev], resources: [batchjobs, batchchains], verbs: [patch, approve]}
{{- end }}
{{- end }}
