# Run with: promtool test rules prometheus-rules.test.yml
rule_files: [prometheus-rules.yml]
tests:
  - name: a node stays down, another only restarts, and a third is not Rollcall
    interval: 1m
    input_series:
      - series: up{job="rollcall", instance="a"}
        values: 1 0x10
      - series: up{job="rollcall", instance="b"}
        values: 1 1 1 0 1 1
      - series: up{job="other", instance="c"}
        values: 0x10
    alert_rule_test:
      - { alertname: RollcallNodeDown, eval_time: 2m, exp_alerts: [] }
      - alertname: RollcallNodeDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: rollcall, instance: a, severity: critical }
            exp_annotations: { summary: "a cannot be scraped." }

  - name: readiness fails on one node, and once on another
    interval: 1m
    input_series:
      - series: rollcall_ready{job="rollcall", instance="a"}
        values: 1 0x10
      - series: rollcall_ready{job="rollcall", instance="b"}
        values: 1 0 1x9
    alert_rule_test:
      - { alertname: RollcallNotReady, eval_time: 3m, exp_alerts: [] }
      - alertname: RollcallNotReady
        eval_time: 4m
        exp_alerts:
          - exp_labels: { job: rollcall, instance: a, severity: critical }
            exp_annotations: { summary: "a is not ready. Its /readyz names the cause." }

  - name: two nodes report one queue, until the database is back
    interval: 1m
    input_series:
      - series: rollcall_queue_age_seconds{job="rollcall", instance="a"}
        values: 0 60 120 180 240 0
      - series: rollcall_queue_age_seconds{job="rollcall", instance="b"}
        values: 0 60 120 180 240 0
      - series: rollcall_visitor_queue_depth{job="rollcall", instance="a"}
        values: 20000x11 0
      - series: rollcall_visitor_queue_depth{job="rollcall", instance="b"}
        values: 20000x11 0
    alert_rule_test:
      - { alertname: RollcallHistoryBehind, eval_time: 2m, exp_alerts: [] }
      - alertname: RollcallHistoryBehind
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: rollcall, severity: critical }
            exp_annotations: { summary: "History is 3m 0s behind." }
      - { alertname: RollcallHistoryBehind, eval_time: 5m, exp_alerts: [] }
      - { alertname: RollcallVisitorsBehind, eval_time: 9m, exp_alerts: [] }
      - alertname: RollcallVisitorsBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: rollcall, severity: warning }
            exp_annotations: { summary: "20000 changes of visitors are waiting for the database." }
      - { alertname: RollcallVisitorsBehind, eval_time: 12m, exp_alerts: [] }

  - name: two limits are met all the time, and two once
    interval: 1m
    input_series:
      - series: rollcall_drops_total{job="rollcall", instance="a", bound="backlog"}
        values: 1+5x40
      - series: rollcall_drops_total{job="rollcall", instance="a", bound="connections"}
        values: 1 2x40
      - series: rollcall_drops_total{job="rollcall", instance="a", bound="unsent"}
        values: 1+1x40
      - series: rollcall_drops_total{job="rollcall", instance="a", bound="watches"}
        values: 1 2x40
    alert_rule_test:
      - alertname: RollcallRefusingUsers
        eval_time: 4m
        exp_alerts:
          - exp_labels: { job: rollcall, bound: backlog, severity: critical }
            exp_annotations: { summary: "Users are being refused at the limit backlog." }
      - { alertname: RollcallLimitReached, eval_time: 29m, exp_alerts: [] }
      - alertname: RollcallLimitReached
        eval_time: 31m
        exp_alerts:
          - exp_labels: { job: rollcall, bound: unsent, severity: warning }
            exp_annotations: { summary: "Clients keep meeting the limit unsent." }

  - name: one node fails a tenth of its requests, and another a hundredth
    interval: 1m
    input_series:
      - series: rollcall_http_requests_total{job="rollcall", instance="a", route="/v1/online", status="200"}
        values: 0+90x20
      - series: rollcall_http_requests_total{job="rollcall", instance="a", route="/v1/online", status="503"}
        values: 0+10x20
      - series: rollcall_http_requests_total{job="rollcall", instance="a", route="/healthz", status="200"}
        values: 0+900x20
      - series: rollcall_http_requests_total{job="rollcall", instance="b", route="/v1/online", status="200"}
        values: 0+99x20
      - series: rollcall_http_requests_total{job="rollcall", instance="b", route="/v1/online", status="500"}
        values: 0+1x20
    alert_rule_test:
      - { alertname: RollcallRequestsFailing, eval_time: 9m, exp_alerts: [] }
      - alertname: RollcallRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: rollcall, instance: a, severity: warning }
            exp_annotations: { summary: "a fails 10% of its requests." }

  - name: one change is set aside and one part panics, while a restart of another node resets its counters
    interval: 1m
    input_series:
      - series: rollcall_rows_set_aside_total{job="rollcall", instance="a"}
        values: 0 0 1x70
      - series: rollcall_rows_set_aside_total{job="rollcall", instance="b"}
        values: 3 3 0x70
      - series: rollcall_actor_panics_total{job="rollcall", instance="a"}
        values: 0 0 1x70
      - series: rollcall_actor_panics_total{job="rollcall", instance="b"}
        values: 3 3 0x70
    alert_rule_test:
      - { alertname: RollcallChangesSetAside, eval_time: 1m, exp_alerts: [] }
      - alertname: RollcallChangesSetAside
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: rollcall, instance: a, severity: warning }
            exp_annotations: { summary: "a has set changes aside." }
      - alertname: RollcallPanicked
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: rollcall, instance: a, severity: warning }
            exp_annotations: { summary: "A part of a panicked and was restarted." }
      - { alertname: RollcallPanicked, eval_time: 65m, exp_alerts: [] }

  - name: one webhook fails on two nodes in turn, and another is slow
    interval: 1m
    input_series:
      - series: rollcall_webhook_failing{job="rollcall", instance="a", webhook="crm"}
        values: 1x7 stale
      - series: rollcall_webhook_failing{job="rollcall", instance="b", webhook="crm"}
        values: _x8 1x12
      - series: rollcall_webhook_lag_seconds{job="rollcall", instance="b", webhook="crm"}
        values: 900x20
      - series: rollcall_webhook_failing{job="rollcall", instance="a", webhook="chat"}
        values: 0x20
      - series: rollcall_webhook_lag_seconds{job="rollcall", instance="a", webhook="chat"}
        values: 600x20
    alert_rule_test:
      - { alertname: RollcallWebhookFailing, eval_time: 14m, exp_alerts: [] }
      - alertname: RollcallWebhookFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: rollcall, webhook: crm, severity: warning }
            exp_annotations: { summary: "The webhook crm keeps failing." }
      - alertname: RollcallWebhookBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: rollcall, webhook: chat, severity: warning }
            exp_annotations: { summary: "The webhook chat is 10m 0s behind." }

  - name: a webhook loses its first event, and later a second
    interval: 1m
    input_series:
      - series: rollcall_webhook_outcomes_total{job="rollcall", instance="a", webhook="crm", outcome="abandoned"}
        values: _x5 1x94 2x10
      - series: rollcall_webhook_outcomes_total{job="rollcall", instance="a", webhook="chat", outcome="failed"}
        values: 1+1x110
    alert_rule_test:
      - { alertname: RollcallWebhookLostEvents, eval_time: 4m, exp_alerts: [] }
      - alertname: RollcallWebhookLostEvents
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: rollcall, webhook: crm, severity: warning }
            exp_annotations: { summary: "Some events will never reach the webhook crm." }
      - { alertname: RollcallWebhookLostEvents, eval_time: 90m, exp_alerts: [] }
      - alertname: RollcallWebhookLostEvents
        eval_time: 101m
        exp_alerts:
          - exp_labels: { job: rollcall, webhook: crm, severity: warning }
            exp_annotations: { summary: "Some events will never reach the webhook crm." }

  - name: the node that copies to ClickHouse fails
    interval: 1m
    input_series:
      - series: rollcall_clickhouse_failing{job="rollcall", instance="a"}
        values: 1x20
      - series: rollcall_clickhouse_failing{job="rollcall", instance="b"}
        values: 0x20
    alert_rule_test:
      - { alertname: RollcallClickHouseFailing, eval_time: 14m, exp_alerts: [] }
      - alertname: RollcallClickHouseFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: rollcall, severity: warning }
            exp_annotations: { summary: "History is not being copied to ClickHouse." }
