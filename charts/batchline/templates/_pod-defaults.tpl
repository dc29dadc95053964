{{/* Fails for a label or annotation in podDefaults by which Batchline tells its pods apart. */}}
{{- define "batchline.checkPodDefaults" -}}
{{- range $part := list "labels" "annotations" }}
{{- range $key, $value := get $ $part | default dict }}
{{- $isServer := and (eq $key "app.kubernetes.io/component") (eq $value "store-server") }}
{{- if or (regexMatch "^([^/]+[.])?batchline[.]dev/" $key) (eq $key "app.kubernetes.io/managed-by") $isServer }}
{{- fail (printf "podDefaults.%s: %s=%s is for Batchline itself to set. Remove it." $part $key $value) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The operator's securityContext. It names no user, so that a platform can assign one. */}}
{{- define "batchline.securityContext" -}}
{{- $context := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- range $key, $value := .securityContext }}
{{- if kindIs "invalid" $value }}{{ $_ := unset $context $key }}{{ else }}{{ $_ := set $context $key $value }}{{ end }}
{{- end }}
{{- toJson $context }}
{{- end }}

{{/* The operator's own resources, with the defaults for what they leave out. A limit stands for a request too. */}}
{{- define "batchline.resources" -}}
{{- $own := .own | default dict }}
{{- $defaults := .defaults | default dict }}
{{- $requests := deepCopy ($own.requests | default dict) }}
{{- range $name, $size := $defaults.requests }}
{{- if not (or (hasKey $requests $name) (hasKey ($own.limits | default dict) $name)) }}{{ $_ := set $requests $name $size }}{{ end }}
{{- end }}
{{- $limits := merge (dict) ($own.limits | default dict) ($defaults.limits | default dict) }}
{{- merge (dict "requests" $requests "limits" $limits) (omit $own "requests" "limits") | toJson }}
{{- end }}
