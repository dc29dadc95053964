{{- $name := include "batchline.name" . }}
{{- $labels := merge (include "batchline.labels" . | fromYaml) .Values.monitoring.labels }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  clusterIP: None
  selector: {{- include "batchline.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: http}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{- include "batchline.selector" . | nindent 6 }}
  endpoints:
    # Without honorLabels, a run's namespace would be replaced by the operator's.
    - {port: metrics, honorLabels: true}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{ .Files.Get "monitoring/alerts.yaml" | fromYaml | toJson }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (dict "name" (printf "%s-dashboard" $name) "labels" (dict "grafana_dashboard" "1")) $metadata | toJson }}
data:
  batchline.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
