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
    resources: [batchjobs, batchjobs/status, batchchains, batchchains/status]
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
    resources: [batchjobs, batchchains]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
