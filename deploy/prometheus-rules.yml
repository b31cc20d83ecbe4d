# Alerts for Rollcall. docs/monitoring.md says what to do about each.
# Give each installation a job of its own, with a name that starts with "rollcall".
groups:
  - name: rollcall
    rules:
      - alert: RollcallNodeDown
        expr: up{job=~"rollcall.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: RollcallNotReady
        expr: rollcall_ready == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its /readyz names the cause."

      # The nodes of a cluster report one shared queue. /readyz fails at the same 30 s.
      - alert: RollcallHistoryBehind
        expr: max by (job) (rollcall_queue_age_seconds) > 30
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "History is {{ $value | humanizeDuration }} behind."

      - alert: RollcallVisitorsBehind
        expr: max by (job) (rollcall_visitor_queue_depth) > 10000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} changes of visitors are waiting for the database."

      # Longer than the window, so that a single refusal does not fire it.
      - alert: RollcallRefusingUsers
        expr: sum by (job, bound) (rate(rollcall_drops_total{bound=~"backlog|redis_memory|connections|open_files"}[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "Users are being refused at the limit {{ $labels.bound }}."

      - alert: RollcallLimitReached
        expr: sum by (job, bound) (rate(rollcall_drops_total{bound!~"backlog|redis_memory|connections|open_files"}[5m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Clients keep meeting the limit {{ $labels.bound }}."

      # Health checks and scrapes would dilute the share on a quiet node.
      - alert: RollcallRequestsFailing
        expr: |
          sum by (job, instance) (rate(rollcall_http_requests_total{route=~"/v1/.*", status=~"5.."}[5m]))
            / sum by (job, instance) (rate(rollcall_http_requests_total{route=~"/v1/.*"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."

      - alert: RollcallChangesSetAside
        expr: increase(rollcall_rows_set_aside_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has set changes aside."

      - alert: RollcallPanicked
        expr: increase(rollcall_actor_panics_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "A part of {{ $labels.instance }} panicked and was restarted."

      # Only the node that sends reports it, and another may take over.
      - alert: RollcallWebhookFailing
        expr: max by (job, webhook) (rollcall_webhook_failing) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The webhook {{ $labels.webhook }} keeps failing."

      # An endpoint that is only slow never fails.
      - alert: RollcallWebhookBehind
        expr: |
          max by (job, webhook) (rollcall_webhook_lag_seconds) > 300
            unless max by (job, webhook) (rollcall_webhook_failing) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The webhook {{ $labels.webhook }} is {{ $value | humanizeDuration }} behind."

      # A series begins at 1, which `increase` does not see. The second half finds series that are new.
      - alert: RollcallWebhookLostEvents
        expr: |
          sum by (job, webhook) (
            increase(rollcall_webhook_outcomes_total{outcome=~"abandoned|expired"}[1h]) > 0
              or (rollcall_webhook_outcomes_total{outcome=~"abandoned|expired"}
                unless last_over_time(rollcall_webhook_outcomes_total[1d] offset 1h))
          )
        labels: { severity: warning }
        annotations:
          summary: "Some events will never reach the webhook {{ $labels.webhook }}."

      - alert: RollcallClickHouseFailing
        expr: max by (job) (rollcall_clickhouse_failing) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "History is not being copied to ClickHouse."
