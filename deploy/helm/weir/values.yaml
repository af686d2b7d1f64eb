# Build it from the Dockerfile at the root of the repository.
image:
  repository: weir
  tag: ""  # The chart's appVersion by default.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: s3://bucket/prefix, or a folder on a volume that all pods mount.
jobsDir: ""

# Required: a Secret with the key "token", and with "read-token" if readToken is true.
tokenSecret: ""
readToken: false

tls:
  # A Secret with ca.crt, tls.crt and tls.key. Required unless disabled is true.
  secret: ""
  disabled: false

# "[::]" on a cluster with IPv6.
listenHost: 0.0.0.0
port: 8081

coordinator:
  replicas: 2
  # Any flags of "weir coordinator", as in {allow-path: ["s3://bucket/data"], no-user-code: true}.
  settings: {}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []

worker:
  replicas: 3
  # Any flags of "weir worker". Keep "memory" to about half of the pod's limit.
  settings: {cores: 2, memory: 1GB}
  resources:
    requests: {cpu: "2", memory: 2Gi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []

# These go to all pods, which need the same credentials, secrets and files.
serviceAccountAnnotations: {}
env: []
envFrom: []
volumes: []
volumeMounts: []
