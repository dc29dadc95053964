groups:
  - name: batchline
    rules:
      - alert: BatchlineRunFailed
        expr: sum by (namespace, kind, reason) (batchline_runs{phase="Failed"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} {{ $labels.kind }} in {{ $labels.namespace }} failed: {{ $labels.reason }}"
          description: "See `batchline list --phase Failed -n {{ $labels.namespace }}`. Restart, abandon or delete it."
      - alert: BatchlineRunStoppedBySystemError
        expr: sum by (namespace) (batchline_runs{phase="Stopped", reason="SystemError"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "A run in {{ $labels.namespace }} stopped because its store could not be written"
          description: "The claim batchline-joblogs was full, or the store server was away. Run `batchline doctor`, and restart it."
      - alert: BatchlineScheduleFailing
        expr: max by (namespace, schedule) (batchline_schedule_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The schedule {{ $labels.namespace }}/{{ $labels.schedule }} is failing"
          description: "See `batchline status schedule/{{ $labels.schedule }} -n {{ $labels.namespace }}`."
      - alert: BatchlineScheduleDateFailed
        expr: max by (namespace, schedule) (batchline_schedule_failed_dates) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} dates of the schedule {{ $labels.namespace }}/{{ $labels.schedule }} are Failed"
          description: "See `batchline status schedule/{{ $labels.schedule }} -n {{ $labels.namespace }}`. Complete or abandon each."
      - alert: BatchlineRunLate
        expr: max by (namespace, kind) (batchline_runs_late) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.kind }} in {{ $labels.namespace }} late"
          description: "It is past its dueBy or lateAfterSeconds. See `batchline list -n {{ $labels.namespace }}`."
      - alert: BatchlineNoticesUnsent
        expr: max by (namespace) (batchline_notices_unsent) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} notices in {{ $labels.namespace }} have not been sent"
          description: "Run `batchline doctor -n {{ $labels.namespace }}`, and look for NoticeFailed Events."
      - alert: BatchlineNoticeChannelUnusable
        expr: max by (namespace) (batchline_notice_channel_troubles) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A channel for notices in {{ $labels.namespace }} is missing or unusable"
          description: "Run `batchline doctor -n {{ $labels.namespace }}`."
      - alert: BatchlineScheduleSkipped
        expr: max by (namespace, schedule) (batchline_schedule_skipped_times) > max by (namespace, schedule) (batchline_schedule_skipped_times offset 1h)
        labels: {severity: warning}
        annotations:
          summary: "The schedule {{ $labels.namespace }}/{{ $labels.schedule }} has passed over a time"
          description: "An earlier run is still active. See `batchline history {{ $labels.schedule }} -n {{ $labels.namespace }}`."
      - alert: BatchlineQueueStuck
        expr: time() - min by (namespace, queue) (batchline_queue_oldest_timestamp_seconds) > 3 * 3600
        labels: {severity: warning}
        annotations:
          summary: "A job has waited over three hours in the queue {{ $labels.namespace }}/{{ $labels.queue }}"
          description: "See `batchline status queue/{{ $labels.queue }} -n {{ $labels.namespace }}`."
      - alert: BatchlinePoolStalled
        expr: max by (namespace, pool) (batchline_pool_stalled) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The pool {{ $labels.namespace }}/{{ $labels.pool }} cannot start runners, so its jobs will fail"
          description: "See `batchline status pool/{{ $labels.pool }} -n {{ $labels.namespace }}`."
      - alert: BatchlinePoolBacklog
        expr: max by (namespace, pool) (batchline_pool_waiting) > 0
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "Jobs have waited for the pool {{ $labels.namespace }}/{{ $labels.pool }} for three hours without a break"
          description: "See `batchline status pool/{{ $labels.pool }} -n {{ $labels.namespace }}`. It may need a higher runners.max."
      - alert: BatchlineClaimNearlyFull
        expr: max by (namespace) (batchline_claim_used_bytes / batchline_claim_size_bytes) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The joblog volume in {{ $labels.namespace }} is {{ $value | humanizePercentage }} full"
          description: "Jobs stop when it is full. Enlarge it, purge, or set joblogs.retentionDays."
      - alert: BatchlineStoreServerDown
        expr: max by (namespace) (batchline_store_server_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The store server in {{ $labels.namespace }} is down, so no step starts there"
          description: "Run `batchline doctor -n {{ $labels.namespace }}`."
      - alert: BatchlineStoreServerOutdated
        expr: max by (namespace) (batchline_store_server_outdated) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The store server in {{ $labels.namespace }} cannot get the operator's new image"
          description: "The old one still serves. See `kubectl -n {{ $labels.namespace }} describe pod batchline-joblogs`."
      - alert: BatchlineReconcileErrors
        expr: sum by (kind) (rate(batchline_reconcile_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The operator keeps failing on a {{ $labels.kind }}"
          description: "Read its log, and look for OperatorError Events."
      - alert: BatchlineNoLeader
        expr: absent(batchline_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the operator is acting
          description: "Nothing starts, and no other Batchline alert can fire. Run `batchline doctor`."
