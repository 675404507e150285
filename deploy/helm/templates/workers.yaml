{{- range $pool, $own := .Values.workers }}
{{- if $own.enabled }}
{{- $component := list $ (print "worker-" $pool) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "kdyno.name" $ }}-{{ $pool }}
  labels: {{- include "kdyno.labels" $component | nindent 4 }}
spec:
  {{- if not $own.autoscaling }}
  replicas: {{ $own.replicas }}
  {{- end }}
  # An extra pod might find no free GPU or cores, and the rollout would wait for ever.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}
  selector:
    matchLabels: {{- include "kdyno.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kdyno.labels" $component | nindent 8 }}
      annotations: {{ $own.podAnnotations | default dict | toJson }}
    spec:
      {{- include "kdyno.pod" (list $ $own) | nindent 6 }}
      containers:
        - name: worker
          command: [kdyno, worker]
          args:
            - --device={{ $own.device }}
            {{- if ne $own.device "cuda" }}
            - --cores={{ $own.cpus }}
            {{- end }}
            - --status-file=/tmp/status
            - --log-format={{ $.Values.logFormat }}
            {{- range $key, $value := $own.labels }}
            - {{ printf "--label=%s=%s" $key $value | quote }}
            {{- end }}
            {{- range $own.flags }}
            - {{ quote . }}
            {{- end }}
          {{- include "kdyno.container" (list $ $own) | nindent 10 }}
            - {name: KDYNO_COORDINATOR, value: "{{ include "kdyno.host" $ }}:50051"}
            - {name: KDYNO_CA, value: /etc/kdyno/ca.crt}
            - {name: KDYNO_TOKEN_FILE, value: /etc/kdyno/token}
          # A probe runs on the cores that are being timed, so these are small and seldom.
          readinessProbe:
            exec: {command: [grep, -qsx, ready, /tmp/status]}
            periodSeconds: 15
            timeoutSeconds: 5
            failureThreshold: 1
          # The file stays new while the coordinator is down, which restarts no worker.
          livenessProbe:
            exec: {command: [sh, -c, 'test -n "`find /tmp/status -mmin -2`"']}
            initialDelaySeconds: 60
            periodSeconds: 60
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /var/lib/kdyno}
            - {name: tmp, mountPath: /tmp}
            - {name: access, mountPath: /etc/kdyno, readOnly: true}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        # Neither the admin's token nor the certificate's key.
        - name: access
          projected:
            defaultMode: 0440
            sources:
              - secret:
                  name: {{ include "kdyno.tokensSecret" $ | quote }}
                  items: [{key: worker, path: token}]
              - secret:
                  name: {{ include "kdyno.tlsSecret" $ | quote }}
                  items: [{key: ca.crt, path: ca.crt}]
{{- end }}
{{- end }}
