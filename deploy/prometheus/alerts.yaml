# Example rules. drover raises alerts of its own, but cannot when it is the part that is down.
# Scrape every API of a fleet in one job, whose name starts with "drover". Several fleets may share the job, and each
# alert comes once for each fleet. Fleets that share a name too need a `fleet` label on their targets.
groups:
  - name: drover
    rules:
      # `up` does not name the fleet, so it is taken from the target's last answer. A target that has not answered for
      # a week counts as a fleet of its own, unless it has a `fleet` label.
      - record: drover:target_down
        expr: |
          group by (job, instance, fleet) (
            (last_over_time(drover_down{part="postgres"}[7d]) and on (job, instance) up == 0)
            or on (job, instance) up{job=~"drover.*"} == 0
          )

      # Service discovery drops a dead target, so a fleet that answered in the last hour is missed even without one.
      - alert: DroverDown
        expr: |
          group by (job, fleet) (drover:target_down or last_over_time(drover_down{part="postgres"}[1h]))
          unless on (job, fleet) drover_down
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: >-
            No API answers for {{ with $labels.fleet }}the fleet {{ . }}{{ else }}a target of {{ $labels.job }}{{ end }}.
            Its machines keep billing, and cannot report.

      - alert: DroverApiDown
        expr: drover:target_down and on (job, fleet) drover_down
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer, but another API of the fleet {{ $labels.fleet }} does."

      - alert: DroverPartDown
        expr: max by (job, fleet, part) (drover_down) == 1
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.part }} is down, full, stalled or failing in the fleet {{ $labels.fleet }}."

      - alert: DroverCriticalAlert
        expr: max by (job, fleet) (drover_open_alerts{severity="critical"}) > 0
        labels: { severity: critical }
        annotations:
          summary: "The fleet {{ $labels.fleet }} has an open critical alert. Read it with: drover alerts"

      - alert: DroverOverBudget
        expr: max by (job, fleet) (drover_dph > drover_max_dph)
        for: 45m
        labels: { severity: critical }
        annotations:
          summary: The fleet {{ $labels.fleet }} has cost more than max_dph for longer than shedding takes.

      - alert: DroverDestroyStuck
        expr: max by (job, fleet) (drover_instances{state="killed"}) > 0
        for: 20m
        labels: { severity: critical }
        annotations:
          summary: A killed machine of the fleet {{ $labels.fleet }} is still on its market.

      # Other fleets may spend from the same account, so the credit's own fall over 3 hours counts too.
      - alert: DroverCreditLow
        expr: |
          min by (job, fleet, market) (drover_market_credit_usd / (drover_market_dph > 0)) < 12
          or min by (job, fleet, market) (
            drover_market_credit_usd / ((drover_market_credit_usd offset 3h - drover_market_credit_usd) / 3 > 0)
          ) < 12
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The credit of the fleet {{ $labels.fleet }} on {{ $labels.market }} lasts under 12 hours.

      - alert: DroverShortOfGoal
        expr: |
          max by (job, fleet) (drover_capacity_proofs_hr{kind="running"})
          < 0.8 * max by (job, fleet) (drover_goal_proofs_hr)
        for: 3h
        labels: { severity: warning }
        annotations:
          summary: The fleet {{ $labels.fleet }} has run under 80% of its goal for longer than a machine takes to start.

      - alert: DroverAgentBehind
        expr: max by (job, fleet) (drover_pending_notification_age_seconds) > 900
        labels: { severity: warning }
        annotations:
          summary: A notification has waited 15 minutes for the agent of the fleet {{ $labels.fleet }}.

      - alert: DroverLlmFailing
        expr: |
          max by (job, fleet) (increase(drover_llm_requests_total{kind="failed"}[30m])) > 0
          unless max by (job, fleet) (increase(drover_llm_requests_total{kind="answered"}[30m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Every request of the fleet {{ $labels.fleet }} to the LLM fails.

      - alert: DroverBlindToMarket
        expr: max by (job, fleet, market) (drover_market_listing_age_seconds) > 600
        labels: { severity: warning }
        annotations:
          summary: The fleet {{ $labels.fleet }} has had no whole listing from {{ $labels.market }} for 10 minutes.

      - alert: DroverSearchQuotaLow
        expr: min by (job, fleet) (drover_vast_search_quota_rows) < 1000
        labels: { severity: info }
        annotations:
          summary: The fleet {{ $labels.fleet }} has nearly used up Vast's daily search quota.
