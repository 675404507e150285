{{- if not .Values.tokens.existingSecret }}
{{- $name := include "kdyno.tokensSecret" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "kdyno.labels" (list . "coordinator") | nindent 4 }}
data:
  {{- range list "admin" "worker" "monitor" }}
  {{ . }}: {{ get $kept . | default (print "kdyno_" (randAlphaNum 43) | b64enc) }}
  {{- end }}
{{- end }}
