{{- if not .Values.tls.existingSecret }}
{{- $name := include "kdyno.name" . }}
{{- $host := include "kdyno.host" . }}

{{- /* The authority is always kept, so that no client needs a new ca.crt. */}}
{{- $authority := dict }}
{{- with (lookup "v1" "Secret" .Release.Namespace (print $name "-ca")).data }}
{{- $authority = buildCustomCert (get . "tls.crt") (get . "tls.key") }}
{{- else }}
{{- $authority = genCA "kdyno authority" 36525 }}
{{- end }}

{{- /* The certificate is kept while its hosts stay. The loopback ones are for port-forward. */}}
{{- $hosts := concat (list $host (print $host ".cluster.local") (trimSuffix ".svc" $host) $name "localhost" "127.0.0.1") .Values.tls.hosts }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (include "kdyno.tlsSecret" .) }}
{{- $data := $kept.data | default dict }}
{{- if or (ne (dig "metadata" "annotations" "kdyno/hosts" "" $kept) (join "," $hosts)) (ne (get $data "ca.crt") (b64enc $authority.Cert)) }}
{{- $addresses := list }}
{{- $names := list }}
{{- range $hosts }}
{{- if regexMatch "^[0-9.]+$|:" . }}{{ $addresses = append $addresses . }}{{ else }}{{ $names = append $names . }}{{ end }}
{{- end }}
{{- $own := genSignedCert "kdyno coordinator" $addresses $names 3653 $authority }}
{{- $data = dict "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) "ca.crt" (b64enc $authority.Cert) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-ca
  labels: {{- include "kdyno.labels" (list . "coordinator") | nindent 4 }}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $authority.Cert }}
  tls.key: {{ b64enc $authority.Key }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "kdyno.tlsSecret" . }}
  labels: {{- include "kdyno.labels" (list . "coordinator") | nindent 4 }}
  annotations:
    kdyno/hosts: {{ join "," $hosts | quote }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}
