apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "batchline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "batchline.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "batchline.selector" . | nindent 6 }}
