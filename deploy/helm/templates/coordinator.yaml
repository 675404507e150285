{{- $name := include "kdyno.name" . }}
{{- $component := list . "coordinator" }}
{{- $own := .Values.coordinator -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "kdyno.labels" $component | nindent 4 }}
  annotations: {{ toJson $own.service.annotations }}
spec:
  type: {{ $own.service.type }}
  selector: {{- include "kdyno.selector" $component | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: tls}
    - {name: web, port: 8080, targetPort: web, appProtocol: https}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "kdyno.labels" $component | nindent 4 }}
spec:
  # A farm has one coordinator.
  replicas: 1
  # By default, an upgrade that mends a broken pod would wait for that pod to become ready.
  podManagementPolicy: Parallel
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- include "kdyno.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kdyno.labels" $component | nindent 8 }}
      # It reads its certificate once, so new hosts need a new pod.
      annotations: {{ merge (dict "kdyno/hosts" (join "," .Values.tls.hosts)) $own.podAnnotations | toJson }}
    spec:
      {{- include "kdyno.pod" (list . $own) | nindent 6 }}
      containers:
        - name: coordinator
          command: [kdyno, serve]
          args:
            - --listen=0.0.0.0:50051
            - --web=0.0.0.0:8080
            - --tls=/etc/kdyno/tls
            - --tokens=/etc/kdyno/tokens
            - --queue-timeout={{ $own.queueTimeout }}
            - --log-format={{ .Values.logFormat }}
            {{- range $own.flags }}
            - {{ quote . }}
            {{- end }}
          {{- include "kdyno.container" (list . $own) | nindent 10 }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: web, containerPort: 8080}
          # Loading a long queue, or migrating the data folder, may take minutes.
          startupProbe:
            httpGet: {path: /healthz, port: web, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: web, scheme: HTTPS}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: web, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: data, mountPath: /var/lib/kdyno}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/kdyno/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/kdyno/tokens, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: {{ include "kdyno.tlsSecret" . | quote }}, defaultMode: 0440}
        - name: tokens
          secret: {secretName: {{ include "kdyno.tokensSecret" . | quote }}, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $own.storage.size }}}
