{{/* These take a dict of "root" and "role". */}}

{{- define "weir.selector" -}}
app.kubernetes.io/name: weir
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{- define "weir.domain" -}}
{{ .root.Release.Name }}-coordinators.{{ .root.Release.Namespace }}.svc
{{- end }}

{{- define "weir.settings" -}}
{{- $values := .root.Values }}
{{- $settings := dict "listen" (printf "%s:%v" $values.listenHost $values.port) "state-dir" "/var/lib/weir" }}
{{- $_ := set $settings "token-file" "/etc/weir/token/token" }}
{{- if $values.tls.disabled }}
  {{- $_ := set $settings "no-tls" true }}
{{- else }}
  {{- $_ := set $settings "tls-dir" "/etc/weir/tls" }}
{{- end }}
{{- if eq .role "coordinator" }}
  {{- $_ := set $settings "jobs-dir" (required "set jobsDir to s3://bucket/prefix, or a shared folder" $values.jobsDir) }}
  {{- $_ := set $settings "election" "kubernetes" }}
  {{- $_ := set $settings "election-name" .root.Release.Name }}
  {{- if $values.readToken }}
    {{- $_ := set $settings "read-token-file" "/etc/weir/token/read-token" }}
  {{- end }}
{{- else }}
  {{- $addresses := list }}
  {{- range until (int $values.coordinator.replicas) }}
    {{- $host := printf "%s-coordinator-%d.%s" $.root.Release.Name . (include "weir.domain" $) }}
    {{- $addresses = append $addresses (printf "%s:%v" $host $values.port) }}
  {{- end }}
  {{- $_ := set $settings "coordinator" $addresses }}
{{- end }}
{{- toYaml (mergeOverwrite $settings (get $values .role).settings) }}
{{- end }}

{{- define "weir.pod" -}}
{{- $values := .root.Values }}
{{- $own := get $values .role }}
{{- $scheme := ternary "HTTP" "HTTPS" $values.tls.disabled -}}
metadata:
  labels: {{- include "weir.selector" . | nindent 4 }}
  annotations:
    # New settings replace the pods.
    checksum/settings: {{ include "weir.settings" . | sha256sum | quote }}
spec:
  serviceAccountName: {{ .root.Release.Name }}-{{ .role }}
  automountServiceAccountToken: {{ eq .role "coordinator" }}
  # The links' variables could be taken for settings.
  enableServiceLinks: false
  # A worker takes up to 25 s to hand over its jobs.
  terminationGracePeriodSeconds: 40
  imagePullSecrets: {{ toJson $values.image.pullSecrets }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "weir.selector" . | nindent 10 }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: {{ .role }}
      image: {{ printf "%s:%v" $values.image.repository (default .root.Chart.AppVersion $values.image.tag) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: [{{ .role }}, --config, /etc/weir/settings/{{ .role }}.yaml]
      env:
        {{- if eq .role "coordinator" }}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: WEIR_ADVERTISE, value: "$(POD_NAME).{{ include "weir.domain" . }}"}
        {{- else }}
        - {name: WEIR_ID, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: WEIR_ADVERTISE, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        {{- end }}
        {{- range $values.env }}
        - {{ toJson . }}
        {{- end }}
      envFrom: {{ toJson $values.envFrom }}
      ports: [{name: weir, containerPort: {{ $values.port }}}]
      startupProbe:
        httpGet: {path: /healthz, port: weir, scheme: {{ $scheme }}}
        periodSeconds: 1
        failureThreshold: 120
      livenessProbe:
        httpGet: {path: /healthz, port: weir, scheme: {{ $scheme }}}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: weir, scheme: {{ $scheme }}}
        periodSeconds: 2
      resources: {{ toJson $own.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: state, mountPath: /var/lib/weir}
        - {name: tmp, mountPath: /tmp}
        - {name: settings, mountPath: /etc/weir/settings}
        - {name: token, mountPath: /etc/weir/token}
        {{- if not $values.tls.disabled }}
        - {name: tls, mountPath: /etc/weir/tls}
        {{- end }}
        {{- range $values.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: state, emptyDir: {}}
    - {name: tmp, emptyDir: {}}
    - {name: settings, configMap: {name: {{ .root.Release.Name | quote }}}}
    - name: token
      secret: {secretName: {{ required "set tokenSecret to a Secret with the key token" $values.tokenSecret | quote }}}
    {{- if not $values.tls.disabled }}
    - name: tls
      secret: {secretName: {{ required "set tls.secret, or tls.disabled=true" $values.tls.secret | quote }}}
    {{- end }}
    {{- range $values.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
