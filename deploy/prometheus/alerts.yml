# An ended job keeps its counters, and a range remembers its last minutes, so rules with one also ask for its state.
groups:
  - name: weir
    rules:
      # Not the lag, which is great in a sound backfill and hides a timestamp far ahead.
      # A split that has never given a row leaves no watermark to compare, so Weir's own finding stands in.
      - alert: WeirWatermarkStalled
        expr: |
          group without (node) (
            min without (task) (weir_input_watermark_timestamp_seconds)
              == min without (task) (weir_input_watermark_timestamp_seconds offset 1m)
          )
          or group without (node, cause) (weir_job_trouble{cause="silent_split"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watermark of {{ $labels.job_name }} has stood still for 10 minutes.
          description: Its windows do not close. `weir why {{ $labels.job_name }}` names the split that holds it.

      - alert: WeirLateRows
        expr: |
          rate(weir_rows_late_total[5m]) / rate(weir_rows_in_total[5m]) > 0.01
          and ignoring (node, state) weir_job_state{state="RUNNING"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} of {{ $labels.job_name }} calls {{ $value | humanizePercentage }} of its rows late."
          description: They are missing from its results. `weir why {{ $labels.job_name }}` says what to set.

      # Not each failure, as the loss of a worker can cost a checkpoint.
      - alert: WeirCheckpointsFailing
        expr: |
          increase(weir_checkpoints_failed_total[15m]) > increase(weir_checkpoints_completed_total[15m])
          and ignoring (state) weir_job_state{state=~"RUNNING|RESTARTING"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Most checkpoints of {{ $labels.job_name }} have failed in the last 15 minutes.
          description: Exactly-once output appears only when one completes. `weir why {{ $labels.job_name }}` gives the cause.

      # One that hangs counts as failed only at checkpoint.timeout.
      - alert: WeirCheckpointStuck
        expr: weir_checkpoint_in_progress_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: A checkpoint of {{ $labels.job_name }} has been in progress for {{ $value | humanizeDuration }}.
          description: Exactly-once output waits for it. `weir why {{ $labels.job_name }}` says what it waits for.

      - alert: WeirJobFailed
        expr: max without (state) (weir_job_state{state="FAILED"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The job {{ $labels.job_name }} has failed.
          description: It does not restart by itself. `weir why {{ $labels.job_name }}` gives the error.

      - alert: WeirJobKeepsRestarting
        expr: |
          increase(weir_job_restarts_total[15m]) > 5
            and ignoring (state) weir_job_state{state=~"RUNNING|RESTARTING"} == 1
          or max without (state) (weir_job_state{state="RESTARTING"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The job {{ $labels.job_name }} restarts again and again, or cannot start again.
          description: "`weir why {{ $labels.job_name }}` gives the cause of the last restart."

      - alert: WeirUnreachable
        expr: up{job="weir"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot read the metrics of {{ $labels.instance }}.
          description: No other alert of Weir can fire. See `weir cluster status`, and check that the token is the cluster's.
