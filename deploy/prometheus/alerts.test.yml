# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: one worker stops answering
    interval: 1m
    input_series:
      - { series: 'up{job="hushwire", instance="a"}', values: 1x10 0x10 }
      - { series: 'up{job="hushwire", instance="b"}', values: 1x21 }
    alert_rule_test:
      - { alertname: HushwireDown, eval_time: 12m, exp_alerts: [] }
      - alertname: HushwireDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, job: hushwire, instance: a }
            exp_annotations: &Down
              summary: Prometheus cannot reach a worker.
              runbook: docs/runbook.md#hushwiredown

  - name: no worker is found at all
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x10 }
    alert_rule_test:
      - alertname: HushwireDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, job: hushwire }
            exp_annotations: *Down

  - name: a backlog or a lost broker with no progress, but not a quiet topic or a busy worker
    interval: 1m
    input_series:
      - { series: 'hushwire_lag_records{instance="stuck"}', values: 50x30 }
      - { series: 'hushwire_comments_total{instance="stuck"}', values: 0+100x10 1000x20 }
      - { series: 'hushwire_disconnected{instance="cut-off"}', values: 0x10 1x20 }
      - { series: 'hushwire_comments_total{instance="cut-off"}', values: 7x30 }
      - { series: 'hushwire_lag_records{instance="quiet"}', values: 0x30 }
      - { series: 'hushwire_disconnected{instance="quiet"}', values: 0x30 }
      - { series: 'hushwire_comments_total{instance="quiet"}', values: 7x30 }
      - { series: 'hushwire_lag_records{instance="busy"}', values: 50x30 }
      - { series: 'hushwire_comments_total{instance="busy"}', values: 0+100x30 }
    alert_rule_test:
      - { alertname: HushwireStalled, eval_time: 10m, exp_alerts: [] }
      - alertname: HushwireStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: stuck }
            exp_annotations: &Stalled
              summary: A worker handles nothing, and has a backlog or no broker.
              runbook: docs/runbook.md#hushwirestalled
          - exp_labels: { severity: critical, instance: cut-off }
            exp_annotations: *Stalled

  - name: a large lag that grows, but not one that drains or a small one
    interval: 1m
    input_series:
      - { series: 'hushwire_lag_records{topic="growing"}', values: 0+2000x30 }
      - { series: 'hushwire_lag_records{topic="draining"}', values: 900000-2000x30 }
      - { series: 'hushwire_lag_records{topic="small"}', values: 0+10x30 }
    alert_rule_test:
      - { alertname: HushwireLagGrowing, eval_time: 10m, exp_alerts: [] }
      - alertname: HushwireLagGrowing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, topic: growing }
            exp_annotations: &LagGrowing
              summary: Comments arrive faster than they are moderated.
              runbook: docs/runbook.md#hushwirelaggrowing

  - name: a stream of dead letters, but not the odd one
    interval: 1m
    input_series:
      - { series: 'hushwire_comments_total{job="hushwire", outcome="allow"}', values: 0+10000x40 }
      - { series: 'hushwire_comments_total{job="hushwire", outcome="dead_letter"}', values: 0+1x20 520+500x19 }
      - { series: 'hushwire_dead_letters_total{job="hushwire", reason="not_json"}', values: 0+1x20 520+500x19 }
    alert_rule_test:
      - { alertname: HushwireDeadLetters, eval_time: 20m, exp_alerts: [] }
      - alertname: HushwireDeadLetters
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: hushwire }
            exp_annotations: &DeadLetters
              summary: More than one comment in a thousand cannot be scored.
              runbook: docs/runbook.md#hushwiredeadletters

  - name: a loss, also one from before the first scrape, for a quarter of an hour
    interval: 1m
    input_series:
      - { series: 'hushwire_records_lost_total{instance="old"}', values: 0x20 40x40 }
      - { series: 'hushwire_records_lost_total{instance="new"}', values: _x20 40x40 }
      - { series: 'hushwire_records_lost_total{instance="fine"}', values: 0x60 }
    alert_rule_test:
      - { alertname: HushwireRecordsLost, eval_time: 19m, exp_alerts: [] }
      - alertname: HushwireRecordsLost
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, instance: old }
            exp_annotations: &RecordsLost
              summary: Retention deleted records before they were moderated.
              runbook: docs/runbook.md#hushwirerecordslost
          - exp_labels: { severity: critical, instance: new }
            exp_annotations: *RecordsLost
      - { alertname: HushwireRecordsLost, eval_time: 50m, exp_alerts: [] }

  - name: a truncated log, also from before the first scrape, for a quarter of an hour
    interval: 1m
    input_series:
      - { series: 'hushwire_rewinds_total{instance="old"}', values: 0x20 1x40 }
      - { series: 'hushwire_rewinds_total{instance="new"}', values: _x20 1x40 }
      - { series: 'hushwire_rewinds_total{instance="fine"}', values: 0x60 }
    alert_rule_test:
      - { alertname: HushwireLogTruncated, eval_time: 19m, exp_alerts: [] }
      - alertname: HushwireLogTruncated
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, instance: old }
            exp_annotations: &LogTruncated
              summary: An input partition lost records that had been read, and is read again.
              runbook: docs/runbook.md#hushwirelogtruncated
          - exp_labels: { severity: critical, instance: new }
            exp_annotations: *LogTruncated
      - { alertname: HushwireLogTruncated, eval_time: 50m, exp_alerts: [] }

  - name: a recreated topic, also from before the first scrape, for a quarter of an hour
    interval: 1m
    input_series:
      - { series: 'hushwire_recreated_topics_total{instance="old"}', values: 0x20 1x40 }
      - { series: 'hushwire_recreated_topics_total{instance="new"}', values: _x20 1x40 }
      - { series: 'hushwire_recreated_topics_total{instance="fine"}', values: 0x60 }
    alert_rule_test:
      - { alertname: HushwireTopicRecreated, eval_time: 19m, exp_alerts: [] }
      - alertname: HushwireTopicRecreated
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, instance: old }
            exp_annotations: &TopicRecreated
              summary: An input topic was created again, and is read from its start.
              runbook: docs/runbook.md#hushwiretopicrecreated
          - exp_labels: { severity: warning, instance: new }
            exp_annotations: *TopicRecreated
      - { alertname: HushwireTopicRecreated, eval_time: 50m, exp_alerts: [] }

  - name: a raid, but not more traffic of the usual kind, or three flags on a tiny site
    interval: 1m
    input_series:
      - { series: 'hushwire_comments_total{job="raid", outcome="allow"}', values: 0+950x120 }
      - { series: 'hushwire_comments_total{job="raid", outcome="review"}', values: 0+50x100 5400+400x19 }
      - { series: 'hushwire_comments_total{job="popular", outcome="allow"}', values: 0+950x100 104500+9500x19 }
      - { series: 'hushwire_comments_total{job="popular", outcome="review"}', values: 0+50x100 5500+500x19 }
      - { series: 'hushwire_comments_total{job="tiny", outcome="allow"}', values: 0+1x120 }
      - { series: 'hushwire_comments_total{job="tiny", outcome="review"}', values: 0x105 3x14 }
    alert_rule_test:
      - { alertname: HushwireFlagRateJumped, eval_time: 100m, exp_alerts: [] }
      - alertname: HushwireFlagRateJumped
        eval_time: 114m
        exp_alerts:
          - exp_labels: { severity: warning, job: raid }
            exp_annotations: &FlagRateJumped
              summary: The share of flagged comments has more than doubled.
              runbook: docs/runbook.md#hushwireflagratejumped

  - name: drift that lasts, but not a spike
    interval: 1m
    input_series:
      - { series: 'hushwire_score_drift{job="lasting"}', values: 0.05x10 0.6x50 }
      - { series: 'hushwire_score_drift{job="spike"}', values: 0.05x10 0.6x10 0.05x40 }
    alert_rule_test:
      - { alertname: HushwireDrift, eval_time: 20m, exp_alerts: [] }
      - alertname: HushwireDrift
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, job: lasting }
            exp_annotations: &Drift
              summary: Scores are far from the bundle's reference distribution.
              runbook: docs/runbook.md#hushwiredrift

  - name: until the bundle is put right
    interval: 1m
    input_series:
      - { series: 'hushwire_reload_failing{subject="bundle"}', values: 0x5 1x10 0x10 }
      - { series: 'hushwire_reload_failing{subject="policy"}', values: 0x27 }
    alert_rule_test:
      - { alertname: HushwireReloadFailed, eval_time: 5m, exp_alerts: [] }
      - alertname: HushwireReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, subject: bundle }
            exp_annotations: &ReloadFailed
              summary: A change could not be loaded, and is not in effect.
              runbook: docs/runbook.md#hushwirereloadfailed
      - { alertname: HushwireReloadFailed, eval_time: 20m, exp_alerts: [] }

  - name: while removals are being stopped
    interval: 1m
    input_series:
      - { series: 'hushwire_braked_comments_total{job="hushwire"}', values: 0x10 100+100x4 500x20 }
    alert_rule_test:
      - { alertname: HushwireBrakeEngaged, eval_time: 10m, exp_alerts: [] }
      - alertname: HushwireBrakeEngaged
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: critical, job: hushwire }
            exp_annotations: &BrakeEngaged
              summary: Removals passed their share of traffic, and go to review.
              runbook: docs/runbook.md#hushwirebrakeengaged
      - { alertname: HushwireBrakeEngaged, eval_time: 30m, exp_alerts: [] }
