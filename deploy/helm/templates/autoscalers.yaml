{{- range $pool, $own := .Values.workers }}
{{- if and $own.enabled $own.autoscaling }}
{{- $name := print (include "kdyno.name" $) "-" $pool }}
{{- if or (lt (int $own.replicas) 1) (gt (int $own.replicas) (int $own.autoscaling.maxReplicas)) }}
{{- fail (printf "workers.%s.replicas is the autoscaler's least: give from 1 to maxReplicas" $pool) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "kdyno.labels" (list $ (print "worker-" $pool)) | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          name: kdyno_queued_inputs
          selector:
            matchLabels:
              target: {{ get (dict "cpu" "llvm" "cuda" "cuda" "hexagon-sim" "hexagon") $own.device }}
        target: {type: AverageValue, averageValue: "{{ int $own.autoscaling.queuedPerWorker }}"}
{{- end }}
{{- end }}
