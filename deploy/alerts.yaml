# Prometheus rules. They expect the gateways to be scraped as the job `patchbay`.
groups:
  - name: patchbay
    rules:
      - alert: PatchbayGatewayDown
        expr: up{job="patchbay"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scrape's token."
      - alert: PatchbayDatabaseDown
        expr: patchbay_database_up == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} cannot write to the database, so it acknowledges nothing."
      - alert: PatchbayPlatformDown
        expr: min by (platform) (patchbay_platform_up) == 0
        for: 5m
        annotations:
          summary: "The {{ $labels.platform }} bot is not working. /readyz says why."
      - alert: PatchbayBotNotRunning
        expr: max by (platform) (patchbay_bot_running) == 0
        for: 2m
        annotations:
          summary: "No gateway runs the {{ $labels.platform }} bot."
      - alert: PatchbayNoWorker
        expr: max(patchbay_db_workers{status="online"}) == 0
        for: 5m
        annotations:
          summary: No worker is online.
      - alert: PatchbayTurnsWait
        expr: max(patchbay_db_oldest_turn_seconds{status="queued"}) > 300
        for: 5m
        annotations:
          summary: A turn has been queued for over five minutes. Its worker is offline or full.
      - alert: PatchbayOutboxStuck
        expr: max by (platform) (patchbay_db_outbox_oldest_seconds) > 120
        for: 5m
        annotations:
          summary: "Answers are not reaching {{ $labels.platform }}."
      - alert: PatchbayMessageUndelivered
        expr: max by (platform) (delta(patchbay_db_outbox_dead[15m])) > 0
        annotations:
          summary: "A message to {{ $labels.platform }} was given up on. GET /api/v1/undelivered lists it."
      - alert: PatchbayTurnsFail
        expr: >-
          sum(increase(patchbay_turns_total{outcome="failed"}[15m])) > 3
          and sum(rate(patchbay_turns_total{outcome="failed"}[15m])) / sum(rate(patchbay_turns_total[15m])) > 0.25
        annotations:
          summary: Over a quarter of turns fail. Look for "Turn failed" in the log.
      - alert: PatchbaySpendingFast
        expr: sum(increase(patchbay_cost_usd_total[1h])) > 50
        annotations:
          summary: Models cost over $50 in the last hour.
