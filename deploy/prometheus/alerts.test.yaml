# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a fleet with every fault and two APIs raises each alert once, and the healthy fleet beside it none
    interval: 1m
    input_series:
      - { series: 'up{job="drover", instance="a"}', values: 1x300 }
      - { series: 'drover_down{job="drover", instance="a", fleet="well", part="postgres"}', values: 0x300 }
      - { series: 'drover_open_alerts{job="drover", instance="a", fleet="well", severity="critical"}', values: 0x300 }
      - { series: 'drover_open_alerts{job="drover", instance="a", fleet="well", severity="warning"}', values: 2x300 }
      - { series: 'drover_dph{job="drover", instance="a", fleet="well"}', values: 4x300 }
      - { series: 'drover_market_dph{job="drover", instance="a", fleet="well", market="vast"}', values: 4x300 }
      - { series: 'drover_max_dph{job="drover", instance="a", fleet="well"}', values: 9x300 }
      - { series: 'drover_instances{job="drover", instance="a", fleet="well", state="killed"}', values: 0x300 }
      - { series: 'drover_market_credit_usd{job="drover", instance="a", fleet="well", market="vast"}', values: 100x300 }
      - {
          series: 'drover_capacity_proofs_hr{job="drover", instance="a", fleet="well", kind="running"}',
          values: 0x120 500x180,
        }
      - { series: 'drover_goal_proofs_hr{job="drover", instance="a", fleet="well"}', values: 500x300 }
      - { series: 'drover_pending_notification_age_seconds{job="drover", instance="a", fleet="well"}', values: 5x300 }
      - {
          series: 'drover_llm_requests_total{job="drover", instance="a", fleet="well", kind="failed"}',
          values: 0+1x300,
        }
      - {
          series: 'drover_llm_requests_total{job="drover", instance="a", fleet="well", kind="answered"}',
          values: 0+1x300,
        }
      - {
          series: 'drover_market_listing_age_seconds{job="drover", instance="a", fleet="well", market="vast"}',
          values: 30x300,
        }
      - { series: 'drover_vast_search_quota_rows{job="drover", instance="a", fleet="well"}', values: 9000x300 }
      - { series: 'drover_down{job="drover", instance="b", fleet="ill", part="postgres"}', values: 0x300 }
      - { series: 'drover_down{job="drover", instance="b", fleet="ill", part="temporal"}', values: 1x300 }
      - { series: 'drover_open_alerts{job="drover", instance="b", fleet="ill", severity="critical"}', values: 1x300 }
      - { series: 'drover_dph{job="drover", instance="b", fleet="ill"}', values: 5x300 }
      - { series: 'drover_market_dph{job="drover", instance="b", fleet="ill", market="vast"}', values: 5x300 }
      - { series: 'drover_max_dph{job="drover", instance="b", fleet="ill"}', values: 4x300 }
      - { series: 'drover_instances{job="drover", instance="b", fleet="ill", state="killed"}', values: 1x300 }
      - { series: 'drover_market_credit_usd{job="drover", instance="b", fleet="ill", market="vast"}', values: 40x300 }
      - {
          series: 'drover_capacity_proofs_hr{job="drover", instance="b", fleet="ill", kind="running"}',
          values: 300x300,
        }
      - { series: 'drover_goal_proofs_hr{job="drover", instance="b", fleet="ill"}', values: 500x300 }
      - { series: 'drover_pending_notification_age_seconds{job="drover", instance="b", fleet="ill"}', values: 0+60x300 }
      - { series: 'drover_llm_requests_total{job="drover", instance="b", fleet="ill", kind="failed"}', values: 0+1x300 }
      - { series: 'drover_llm_requests_total{job="drover", instance="b", fleet="ill", kind="answered"}', values: 7x300 }
      - {
          series: 'drover_market_listing_age_seconds{job="drover", instance="b", fleet="ill", market="vast"}',
          values: 0+60x300,
        }
      - { series: 'drover_vast_search_quota_rows{job="drover", instance="b", fleet="ill"}', values: 500x300 }
      - { series: 'drover_down{job="drover", instance="c", fleet="ill", part="postgres"}', values: 0x300 }
      - { series: 'drover_down{job="drover", instance="c", fleet="ill", part="temporal"}', values: 1x300 }
      - { series: 'drover_open_alerts{job="drover", instance="c", fleet="ill", severity="critical"}', values: 1x300 }
      - { series: 'drover_dph{job="drover", instance="c", fleet="ill"}', values: 5x300 }
      - { series: 'drover_market_dph{job="drover", instance="c", fleet="ill", market="vast"}', values: 5x300 }
      - { series: 'drover_max_dph{job="drover", instance="c", fleet="ill"}', values: 4x300 }
      - { series: 'drover_instances{job="drover", instance="c", fleet="ill", state="killed"}', values: 1x300 }
      - { series: 'drover_market_credit_usd{job="drover", instance="c", fleet="ill", market="vast"}', values: 40x300 }
      - {
          series: 'drover_capacity_proofs_hr{job="drover", instance="c", fleet="ill", kind="running"}',
          values: 300x300,
        }
      - { series: 'drover_goal_proofs_hr{job="drover", instance="c", fleet="ill"}', values: 500x300 }
      - { series: 'drover_pending_notification_age_seconds{job="drover", instance="c", fleet="ill"}', values: 0+60x300 }
      - { series: 'drover_llm_requests_total{job="drover", instance="c", fleet="ill", kind="failed"}', values: 0+1x300 }
      - { series: 'drover_llm_requests_total{job="drover", instance="c", fleet="ill", kind="answered"}', values: 7x300 }
      - {
          series: 'drover_market_listing_age_seconds{job="drover", instance="c", fleet="ill", market="vast"}',
          values: 0+60x300,
        }
      - { series: 'drover_vast_search_quota_rows{job="drover", instance="c", fleet="ill"}', values: 500x300 }
    promql_expr_test:
      - expr: count by (alertname, fleet) (count_over_time(ALERTS{alertstate="firing"}[5h]))
        eval_time: 4h
        exp_samples:
          - { labels: '{alertname="DroverPartDown", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverCriticalAlert", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverOverBudget", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverDestroyStuck", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverCreditLow", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverShortOfGoal", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverAgentBehind", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverLlmFailing", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverBlindToMarket", fleet="ill"}', value: 1 }
          - { labels: '{alertname="DroverSearchQuotaLow", fleet="ill"}', value: 1 }

  - name: one fleet of three dies, and one loses one API of two
    interval: 1m
    input_series:
      - { series: 'up{job="drover", instance="a"}', values: 1x300 }
      - { series: 'drover_down{job="drover", instance="a", fleet="well", part="postgres"}', values: 0x300 }
      - { series: 'up{job="drover", instance="b"}', values: 1x9 0x290 }
      - { series: 'drover_down{job="drover", instance="b", fleet="dead", part="postgres"}', values: 0x9 stale }
      - { series: 'up{job="drover", instance="c"}', values: 1x9 0x290 }
      - { series: 'drover_down{job="drover", instance="c", fleet="dead", part="postgres"}', values: 0x9 stale }
      - { series: 'up{job="drover", instance="d"}', values: 1x300 }
      - { series: 'drover_down{job="drover", instance="d", fleet="half", part="postgres"}', values: 0x300 }
      - { series: 'up{job="drover", instance="e"}', values: 1x9 0x290 }
      - { series: 'drover_down{job="drover", instance="e", fleet="half", part="postgres"}', values: 0x9 stale }
    promql_expr_test:
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 13m
        exp_samples:
          - { labels: '{alertname="DroverDown", fleet="dead"}', value: 1 }
          - { labels: '{alertname="DroverApiDown", fleet="half"}', value: 1 }
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - { labels: '{alertname="DroverDown", fleet="dead"}', value: 1 }
          - { labels: '{alertname="DroverApiDown", fleet="half"}', value: 1 }

  - name: fleets of one name are told apart by their jobs
    interval: 1m
    input_series:
      - { series: 'up{job="drover-prod", instance="a"}', values: 1x300 }
      - { series: 'drover_down{job="drover-prod", instance="a", fleet="default", part="postgres"}', values: 0x300 }
      - { series: 'up{job="drover-staging", instance="b"}', values: 1x9 0x290 }
      - {
          series: 'drover_down{job="drover-staging", instance="b", fleet="default", part="postgres"}',
          values: 0x9 stale,
        }
    promql_expr_test:
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - { labels: '{alertname="DroverDown", fleet="default"}', value: 1 }

  - name: a target that never answered is a dead fleet, unless its label names one that answers
    interval: 1m
    input_series:
      - { series: 'up{job="drover", instance="a", fleet="well"}', values: 1x300 }
      - { series: 'drover_down{job="drover", instance="a", fleet="well", part="postgres"}', values: 0x300 }
      - { series: 'up{job="drover", instance="b", fleet="well"}', values: 0x300 }
      - { series: 'up{job="drover", instance="c"}', values: 0x300 }
    promql_expr_test:
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="DroverDown"}', value: 1 }
          - { labels: '{alertname="DroverApiDown", fleet="well"}', value: 1 }

  - name: a fleet whose target is dropped is missed for an hour
    interval: 1m
    input_series:
      - { series: 'up{job="drover", instance="a"}', values: 1x300 }
      - { series: 'drover_down{job="drover", instance="a", fleet="well", part="postgres"}', values: 0x300 }
      - { series: 'up{job="drover", instance="b"}', values: 1x9 stale }
      - { series: 'drover_down{job="drover", instance="b", fleet="gone", part="postgres"}', values: 0x9 stale }
    promql_expr_test:
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="DroverDown", fleet="gone"}', value: 1 }
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 75m
        exp_samples: []

  - name: a small fleet is warned when another one drains their account
    interval: 1m
    input_series:
      - { series: 'drover_market_dph{job="drover", instance="a", fleet="small", market="vast"}', values: 1x300 }
      - {
          series: 'drover_market_credit_usd{job="drover", instance="a", fleet="small", market="vast"}',
          values: 150-0.2x300,
        }
    promql_expr_test:
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - { labels: '{alertname="DroverCreditLow", fleet="small"}', value: 1 }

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

  - name: one market's credit and listing raise alerts that name it, however well the other does
    interval: 1m
    input_series:
      - { series: 'drover_market_dph{fleet="f", market="vast"}', values: 1x30 }
      - { series: 'drover_market_credit_usd{fleet="f", market="vast"}', values: 900x30 }
      - { series: 'drover_market_listing_age_seconds{fleet="f", market="vast"}', values: 0+60x30 }
      - { series: 'drover_market_dph{fleet="f", market="runpod"}', values: 2x30 }
      - { series: 'drover_market_credit_usd{fleet="f", market="runpod"}', values: 10x30 }
      - { series: 'drover_market_listing_age_seconds{fleet="f", market="runpod"}', values: 20x30 }
    promql_expr_test:
      - expr: count by (alertname, market) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="DroverCreditLow", market="runpod"}', value: 1 }
          - { labels: '{alertname="DroverBlindToMarket", market="vast"}', value: 1 }
