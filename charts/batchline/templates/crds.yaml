{{- /* As templates, and not in crds/, so that `helm upgrade` upgrades them. */}}
{{- if .Values.installCRDs }}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
