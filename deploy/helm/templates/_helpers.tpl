{{/* The Service's name, with which every other name starts. It leaves room for those. */}}
{{- define "kdyno.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-kdyno") (contains "kdyno" .Release.Name) -}}
{{- if gt (len $name) 40 }}{{ fail (printf "the name %s has over 40 characters: shorten the release's" $name) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "kdyno.host" -}}
{{ include "kdyno.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "kdyno.tokensSecret" -}}
{{ .Values.tokens.existingSecret | default (print (include "kdyno.name" .) "-tokens") }}
{{- end }}

{{- define "kdyno.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "kdyno.name" .) "-tls") }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "kdyno.selector" -}}
app.kubernetes.io/name: kdyno
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Likewise. */}}
{{- define "kdyno.labels" -}}
{{ include "kdyno.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* What every pod's spec has. Takes the root, and the values of the coordinator or of a pool. */}}
{{- define "kdyno.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ merge (dict) ((last .).nodeSelector | default dict) (dict "kubernetes.io/arch" "amd64") | toJson }}
{{- range $key, $value := pick (last .) "tolerations" "affinity" "runtimeClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container has. Takes the same. It ends in `env`, to which the caller adds. */}}
{{- define "kdyno.container" -}}
{{- $root := first . -}}
{{- $own := last . -}}
{{- $resources := dict "cpu" (toString $own.cpus) "memory" $own.memory -}}
{{- if eq ($own.device | default "") "cuda" -}}
{{- $_ := set $resources "nvidia.com/gpu" ($own.gpus | default 1 | toString) -}}
{{- end -}}
image: {{ printf "%s:%s" $root.Values.image.repository ($root.Values.image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
# Equal, which makes the pod Guaranteed.
resources:
  requests: {{ toJson $resources }}
  limits: {{ toJson $resources }}
env:
  - {name: KDYNO_DATA, value: /var/lib/kdyno}
  {{- range $name, $value := $own.env }}
  - {name: {{ quote $name }}, value: {{ quote $value }}}
  {{- end }}
{{- end }}
