# Each alert has an entry in docs/runbook.md, and cases in alerts.test.yml.
groups:
  - name: hushwire
    rules:
      - alert: HushwireDown
        expr: up{job="hushwire"} == 0 or absent(up{job="hushwire"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Prometheus cannot reach a worker.
          runbook: docs/runbook.md#hushwiredown

      - alert: HushwireStalled
        expr: |
          (
            sum by (job, instance) (hushwire_lag_records) > 0
            or max by (job, instance) (hushwire_disconnected) == 1
          )
          unless sum by (job, instance) (increase(hushwire_comments_total[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: A worker handles nothing, and has a backlog or no broker.
          runbook: docs/runbook.md#hushwirestalled

      - alert: HushwireLagGrowing
        expr: |
          sum by (job, topic) (hushwire_lag_records) > 10000
          and sum by (job, topic) (hushwire_lag_records)
            > sum by (job, topic) (hushwire_lag_records offset 5m)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Comments arrive faster than they are moderated.
          runbook: docs/runbook.md#hushwirelaggrowing

      - alert: HushwireDeadLetters
        expr: |
          sum by (job) (rate(hushwire_dead_letters_total[10m]))
            / sum by (job) (rate(hushwire_comments_total{outcome!~"skipped|tombstone"}[10m])) > 0.001
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: More than one comment in a thousand cannot be scored.
          runbook: docs/runbook.md#hushwiredeadletters

      - alert: HushwireRecordsLost
        expr: |
          increase(hushwire_records_lost_total[15m]) > 0
          # A new worker finds a loss at once, often before its first scrape.
          or (hushwire_records_lost_total > 0 unless hushwire_records_lost_total offset 15m)
        labels: { severity: critical }
        annotations:
          summary: Retention deleted records before they were moderated.
          runbook: docs/runbook.md#hushwirerecordslost

      - alert: HushwireLogTruncated
        expr: |
          increase(hushwire_rewinds_total[15m]) > 0
          or (hushwire_rewinds_total > 0 unless hushwire_rewinds_total offset 15m)
        labels: { severity: critical }
        annotations:
          summary: An input partition lost records that had been read, and is read again.
          runbook: docs/runbook.md#hushwirelogtruncated

      - alert: HushwireTopicRecreated
        expr: |
          increase(hushwire_recreated_topics_total[15m]) > 0
          or (hushwire_recreated_topics_total > 0 unless hushwire_recreated_topics_total offset 15m)
        labels: { severity: warning }
        annotations:
          summary: An input topic was created again, and is read from its start.
          runbook: docs/runbook.md#hushwiretopicrecreated

      - alert: HushwireFlagRateJumped
        expr: |
          sum by (job) (rate(hushwire_comments_total{outcome=~"review|remove"}[10m]))
            / sum by (job) (rate(hushwire_comments_total{outcome=~"allow|review|remove"}[10m]))
          > 0.02 + 2 * (
            sum by (job) (rate(hushwire_comments_total{outcome=~"review|remove"}[6h] offset 30m))
              / sum by (job) (rate(hushwire_comments_total{outcome=~"allow|review|remove"}[6h] offset 30m))
          )
          and sum by (job) (increase(hushwire_comments_total{outcome=~"review|remove"}[10m])) > 20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The share of flagged comments has more than doubled.
          runbook: docs/runbook.md#hushwireflagratejumped

      - alert: HushwireDrift
        expr: avg by (job) (hushwire_score_drift) > 0.25
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Scores are far from the bundle's reference distribution.
          runbook: docs/runbook.md#hushwiredrift

      - alert: HushwireReloadFailed
        expr: max by (job, subject) (hushwire_reload_failing) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: A change could not be loaded, and is not in effect.
          runbook: docs/runbook.md#hushwirereloadfailed

      - alert: HushwireBrakeEngaged
        expr: sum by (job) (increase(hushwire_braked_comments_total[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: Removals passed their share of traffic, and go to review.
          runbook: docs/runbook.md#hushwirebrakeengaged
