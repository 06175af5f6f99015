groups:
  - name: dialtongue
    rules:
      - alert: DialtongueDown
        expr: up{job="dialtongue"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} does not answer." }
      - alert: DialtongueShedding
        expr: sum(rate(dialtongue_failures_total{reason="overloaded"}[5m])) / sum(rate(dialtongue_calls_total[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Over 1% of calls are refused or shed for load. Add replicas." }
      - alert: DialtongueSlowDecisions
        expr: histogram_quantile(0.99, sum by (le) (rate(dialtongue_decision_delay_seconds_bucket[5m]))) > 1.5
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "One decision in a hundred comes over 1.5 s after its audio." }
      - alert: DialtongueInternalErrors
        expr: sum by (instance) (increase(dialtongue_failures_total{reason="internal"}[10m])) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} failed on a call. See its log." }
      - alert: DialtongueWebhooksLost
        expr: sum(increase(dialtongue_webhooks_total{outcome!="delivered"}[10m])) > 0
        labels: { severity: warning }
        annotations: { summary: "Webhooks were given up or dropped." }
      - alert: DialtongueRedisErrors
        expr: rate(dialtongue_redis_errors_total[2m]) > 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot reach Redis, so other replicas cannot answer for its calls." }
      - alert: DialtongueReloadFailed
        expr: increase(dialtongue_reloads_total{outcome="failed"}[15m]) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} is still serving its old models and keys." }
