# Example rules. drover raises alerts of its own, but cannot when it is the part that is down.
groups:
  - name: drover
    rules:
      - alert: DroverDown
        expr: max by (job) (up{job="drover"}) == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No drover answers. Its machines keep billing, and no timeout kills them.

      - alert: DroverPartDown
        expr: max by (fleet, part) (drover_down) == 1
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.part }} is down, full, stalled or failing in the fleet {{ $labels.fleet }}."

      - alert: DroverOverBudget
        expr: max by (fleet) (drover_dph > drover_max_dph)
        for: 45m
        labels: { severity: critical }
        annotations:
          summary: The fleet has cost more than max_dph for longer than shedding takes.

      - alert: DroverDestroyStuck
        expr: max by (fleet) (drover_instances{state="killed"}) > 0
        for: 20m
        labels: { severity: critical }
        annotations:
          summary: A killed machine is still on Vast.

      - alert: DroverCreditLow
        expr: min by (fleet) (drover_credit_usd / (drover_dph > 0)) < 12
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The Vast credit lasts under 12 hours.

      - alert: DroverShortOfGoal
        expr: max by (fleet) (drover_capacity_proofs_hr{kind="running"}) < 0.8 * max by (fleet) (drover_goal_proofs_hr)
        for: 3h
        labels: { severity: warning }
        annotations:
          summary: Running capacity has been under 80% of the goal for longer than a machine takes to start.

      - alert: DroverAgentBehind
        expr: max by (fleet) (drover_pending_notification_age_seconds) > 900
        labels: { severity: warning }
        annotations:
          summary: A notification has waited 15 minutes for the agent.

      - alert: DroverLlmFailing
        expr: |
          max by (fleet) (increase(drover_llm_requests_total{kind="failed"}[30m])) > 0
          unless max by (fleet) (increase(drover_llm_requests_total{kind="answered"}[30m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Every request to the LLM fails.

      - alert: DroverBlindToVast
        expr: max by (fleet) (drover_vast_listing_age_seconds) > 600
        labels: { severity: warning }
        annotations:
          summary: Vast has given no whole listing for 10 minutes.

      - alert: DroverSearchQuotaLow
        expr: min by (fleet) (drover_vast_search_quota_rows) < 1000
        labels: { severity: info }
        annotations:
          summary: Vast's daily search quota is nearly used up.
