{{- $role := dict "root" . "role" "coordinator" }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ .Release.Name }}-coordinator}
spec:
  replicas: {{ .Values.coordinator.replicas }}
  serviceName: {{ .Release.Name }}-coordinators
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "weir.selector" $role | nindent 6 }}
  template: {{- include "weir.pod" $role | nindent 4 }}
---
# Gives each its name. A leader is ready only once a worker has found it there.
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}-coordinators}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "weir.selector" $role | nindent 4 }}
  ports: [{name: weir, port: {{ .Values.port }}}]
---
# For users. A standby passes requests on to the leader.
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name | quote }}}
spec:
  selector: {{- include "weir.selector" $role | nindent 4 }}
  ports: [{name: weir, port: {{ .Values.port }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ .Release.Name }}-election}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: [{{ .Release.Name | quote }}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .Release.Name }}-election}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-election}
subjects: [{kind: ServiceAccount, name: {{ .Release.Name }}-coordinator, namespace: {{ .Release.Namespace | quote }}}]
