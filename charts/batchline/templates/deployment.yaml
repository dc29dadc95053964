{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- $settings := pick .Values "runner" "joblogs" "placement" "podDefaults" "watchNamespaces" "logFormat" | deepCopy }}
{{- $server := dict "image" $image "imagePullPolicy" (.Values.image.pullPolicy | default "IfNotPresent") }}
{{- $_ := set $settings.joblogs "server" (merge $server ($settings.joblogs.server | default dict)) }}
{{- $defaults := .Values.podDefaults | default dict }}
{{- include "batchline.checkPodDefaults" $defaults }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "batchline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "batchline.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "batchline.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "batchline.labels" . | fromYaml) ($defaults.labels | default dict) | toJson }}
      annotations: {{ merge (dict) (.Values.podAnnotations | default dict) ($defaults.annotations | default dict) | toJson }}
    spec:
      serviceAccountName: {{ include "batchline.name" . }}
      nodeSelector: {{ merge (dict) (.Values.nodeSelector | default dict) (dict "kubernetes.io/os" "linux") | toJson }}
      {{- range $list := list "imagePullSecrets" "tolerations" }}
      {{ $list }}: {{ concat (get $.Values $list | default list) (get $defaults $list | default list) | uniq | toJson }}
      {{- end }}
      priorityClassName: {{ .Values.priorityClassName | default $defaults.priorityClassName | default "" | quote }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                matchLabelKeys: [pod-template-hash]
                labelSelector:
                  matchLabels: {{- include "batchline.selector" . | nindent 20 }}
      securityContext: {{ include "batchline.securityContext" $defaults }}
      containers:
        - name: operator
          image: {{ $image | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - name: BATCHLINE_SETTINGS
              value: {{ $settings | toJson | replace "$" "$$" | quote }} # The kubelet expands $(NAME) and $$.
            - name: BATCHLINE_LEASE
              value: "{{ .Release.Namespace }}/{{ include "batchline.name" . }}"
            - name: BATCHLINE_IDENTITY
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ include "batchline.resources" (dict "own" .Values.resources "defaults" $defaults.resources) }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
