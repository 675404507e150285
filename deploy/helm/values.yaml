# See docs/deploy.md.

image:
  # Where you pushed the image of deploy/Containerfile.
  repository: kdyno
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# text or json.
logFormat: json

tokens:
  # A Secret with the keys admin, worker and monitor. Default: one is made, and kept over upgrades.
  existingSecret: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager's own authorities make. Its names must
  # include the Service's, as NAME.NAMESPACE.svc. Default: one is made, and kept over upgrades.
  existingSecret: ""
  # Further names or addresses by which clients and outside workers reach the coordinator.
  hosts: []

coordinator:
  # Tuning compiles here, so it goes faster with more.
  cpus: 2
  memory: 4Gi
  # How long work waits while no worker matches, as in a rollout or while a node is added.
  queueTimeout: 1h
  storage:
    # By default the coordinator keeps up to 20 GiB of results, and as much again of artifacts.
    # An upgrade cannot change these two: to grow the volume, edit its claim.
    size: 50Gi
    # Default: the cluster's. It must not be a network file system.
    className: ""
  service:
    type: ClusterIP
    annotations: {}
  # Further flags of `kdyno serve`.
  flags: []
  # Every pool of workers takes these too.
  env: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Each entry is a Deployment. Add one for each further kind of node.
workers:
  cpu:
    enabled: true
    device: cpu
    replicas: 1
    # A whole number, so that the static CPU manager gives them to the pod alone.
    cpus: 2
    # A worker takes tensors of up to a sixteenth of this.
    memory: 4Gi
    # What `kdyno run --label` can ask for.
    labels: {}
    # Further flags of `kdyno worker`.
    flags: []
    # With these two, a HorizontalPodAutoscaler goes from `replicas` up to `maxReplicas`.
    # autoscaling: {maxReplicas: 8, queuedPerWorker: 200}
  gpu:
    enabled: false
    device: cuda
    replicas: 1
    gpus: 1
    cpus: 2
    memory: 16Gi
    # As `nvidia`, where that is not the nodes' default.
    runtimeClassName: ""
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  hexagon:
    enabled: false
    device: hexagon-sim
    replicas: 1
    cpus: 2
    memory: 4Gi

serviceMonitor:
  # It needs the Prometheus Operator.
  enabled: false
  # By which your Prometheus selects it.
  labels: {}
