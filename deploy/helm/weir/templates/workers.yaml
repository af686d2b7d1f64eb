{{- $role := dict "root" . "role" "worker" }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-worker}
spec:
  replicas: {{ .Values.worker.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "weir.selector" $role | nindent 6 }}
  template: {{- include "weir.pod" $role | nindent 4 }}
