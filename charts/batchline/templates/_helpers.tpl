{{- define "batchline.name" -}}
{{- contains "batchline" .Release.Name | ternary .Release.Name (printf "%s-batchline" .Release.Name) -}}
{{- end }}

{{- define "batchline.selector" -}}
app.kubernetes.io/name: batchline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "batchline.labels" -}}
{{ include "batchline.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* A binding to the operator, then the head of its role. With no namespace, both are cluster-wide. */}}
{{- define "batchline.role" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
{{- $metadata := dict "name" (printf "%s-%s" (include "batchline.name" .root) .name) -}}
{{- $_ := set $metadata "labels" (include "batchline.labels" .root | fromYaml) -}}
{{- if .namespace }}{{ $_ := set $metadata "namespace" .namespace }}{{ end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "batchline.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
{{- end }}

{{/* Not empty if this release has the admission policy. By default, the release that owns the CRDs has. */}}
{{- define "batchline.hasPolicy" -}}
{{- if kindIs "bool" .Values.admissionPolicy | ternary .Values.admissionPolicy .Values.installCRDs }}yes{{ end -}}
{{- end }}
