apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name | quote }}}
data:
  {{- range list "coordinator" "worker" }}
  {{ . }}.yaml: | {{- include "weir.settings" (dict "root" $ "role" .) | nindent 4 }}
  {{- end }}
{{- range list "coordinator" "worker" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  annotations: {{ toJson $.Values.serviceAccountAnnotations }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ $.Release.Name }}-{{ . }}}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "weir.selector" (dict "root" $ "role" .) | nindent 6 }}
{{- end }}
