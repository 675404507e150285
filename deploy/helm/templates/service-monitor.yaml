{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "kdyno.name" . }}
  labels: {{ merge (include "kdyno.labels" (list . "coordinator") | fromYaml) .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "kdyno.selector" (list . "coordinator") | nindent 6 }}
  endpoints:
    - port: web
      path: /metrics
      scheme: https
      interval: 15s
      authorization:
        credentials: {name: {{ include "kdyno.tokensSecret" . | quote }}, key: monitor}
      tlsConfig:
        serverName: {{ include "kdyno.host" . }}
        ca:
          secret: {name: {{ include "kdyno.tlsSecret" . | quote }}, key: ca.crt}
{{- end }}
