# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy fleet that is scraped twice raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="drover", instance="a"}', values: 1x300 }
      - { series: 'up{job="drover", instance="b"}', values: 0+0x300 }
      - { series: 'drover_dph{fleet="f"}', values: 4x300 }
      - { series: 'drover_max_dph{fleet="f"}', values: 4x300 }
      - { series: 'drover_credit_usd{fleet="f"}', values: 100x300 }
      - { series: 'drover_capacity_proofs_hr{fleet="f", kind="running"}', values: 0+0x120 500x180 }
      - { series: 'drover_goal_proofs_hr{fleet="f"}', values: 500x300 }
      - { series: 'drover_llm_requests_total{fleet="f", kind="failed"}', values: 0+1x300 }
      - { series: 'drover_llm_requests_total{fleet="f", kind="answered"}', values: 0+1x300 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[5h])', eval_time: 4h, exp_samples: [] }

  - name: a fleet with every fault raises every alert
    interval: 1m
    input_series:
      - { series: 'up{job="drover"}', values: 0+0x300 }
      - { series: 'drover_down{fleet="f", part="temporal"}', values: 1x300 }
      - { series: 'drover_dph{fleet="f"}', values: 5x300 }
      - { series: 'drover_max_dph{fleet="f"}', values: 4x300 }
      - { series: 'drover_instances{fleet="f", state="killed"}', values: 1x300 }
      - { series: 'drover_credit_usd{fleet="f"}', values: 20x300 }
      - { series: 'drover_capacity_proofs_hr{fleet="f", kind="running"}', values: 300x300 }
      - { series: 'drover_goal_proofs_hr{fleet="f"}', values: 500x300 }
      - { series: 'drover_pending_notification_age_seconds{fleet="f"}', values: 0+60x300 }
      - { series: 'drover_llm_requests_total{fleet="f", kind="failed"}', values: 0+1x300 }
      - { series: 'drover_llm_requests_total{fleet="f", kind="answered"}', values: 7x300 }
      - { series: 'drover_vast_listing_age_seconds{fleet="f"}', values: 0+60x300 }
      - { series: 'drover_vast_search_quota_rows{fleet="f"}', values: 500x300 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 4h, exp_samples: [{ labels: "{}", value: 10 }] }

  - name: a full disk and a failing monitor each raise an alert, and a workflow that was restarted in time does not
    interval: 1m
    input_series:
      - { series: 'drover_down{fleet="f", part="disk"}', values: 1x10 }
      - { series: 'drover_down{fleet="f", part="monitor"}', values: 1x10 }
      - { series: 'drover_down{fleet="f", part="instance"}', values: 1 1 0+0x8 }
    promql_expr_test:
      - expr: 'count by (part) (count_over_time(ALERTS{alertname="DroverPartDown", alertstate="firing"}[10m]))'
        eval_time: 10m
        exp_samples: [{ labels: '{part="disk"}', value: 1 }, { labels: '{part="monitor"}', value: 1 }]
