# These expect the scrape job to be named inbound.
groups:
  - name: inbound
    rules:
      - alert: InboundDown
        expr: up{job="inbound"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: inbound does not answer, or cannot read its ledger.

      - alert: InboundStuck
        expr: inbound_problems > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A feed is stuck. /healthz says which.

      - alert: InboundFeedFailing
        expr: >-
          inbound_last_event_status{status="failed"} == 1
          and ignoring (status) time() - inbound_last_success_timestamp_seconds > 900
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.feed }} is failing. `inbound show` says why."

      - alert: InboundDocumentsPending
        expr: inbound_oldest_unsettled_age_seconds{outcome="pending"} > 4 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has documents that are undelivered after four hours."

      - alert: InboundDocumentsNeedAttention
        expr: inbound_oldest_unsettled_age_seconds{outcome!="pending"} > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has {{ $labels.outcome }} documents older than two days."

      - alert: InboundThrottled
        expr: >-
          rate(inbound_tenant_throttles_total[15m])
          > 0.2 * rate(inbound_tenant_request_duration_seconds_count[15m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workday is too busy for one request in five. Lower `workday.concurrency`.
