# For promtool test rules. Each alert is silent at first, fires once for all nodes, and ends with its cause.
rule_files: [../../../conf/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'tidepool_store_up{pool="mail",instance="a"}', values: '1 0x4 1x5' }
      - { series: 'tidepool_store_up{pool="mail",instance="b"}', values: '1x10' }
    alert_rule_test:
      - { alertname: TidepoolStoreUnusable, eval_time: 1m }
      - alertname: TidepoolStoreUnusable
        eval_time: 3m
        exp_alerts:
          - exp_labels: { pool: mail, instance: a }
            exp_annotations: { summary: 'a cannot use the store of mail; the cause is in its log' }
      - { alertname: TidepoolStoreUnusable, eval_time: 8m }
  - interval: 1m
    input_series:
      - { series: 'tidepool_type_stored{pool="mail",type="send",state="dead",instance="a"}', values: '0 3x9 0x5' }
      - { series: 'tidepool_type_stored{pool="mail",type="send",state="dead",instance="b"}', values: '0 3x9 0x5' }
      - { series: 'tidepool_type_stored{pool="mail",type="other",state="due",instance="a"}', values: '9x15' }
    alert_rule_test:
      - { alertname: TidepoolDeadTasks, eval_time: 4m }
      - alertname: TidepoolDeadTasks
        eval_time: 8m
        exp_alerts:
          - exp_labels: { pool: mail, type: send }
            exp_annotations: { summary: 'mail has 3 dead send tasks to retry or discard' }
      - { alertname: TidepoolDeadTasks, eval_time: 14m }
  - interval: 1m
    input_series:
      - { series: 'tidepool_shed_total{pool="web",type="db"}', values: '0+10x10 100x10' }
      - { series: 'tidepool_shed_total{pool="web",type="blip"}', values: '0 0 5x18' }
    alert_rule_test:
      - { alertname: TidepoolSheds, eval_time: 4m }
      - alertname: TidepoolSheds
        eval_time: 8m
        exp_alerts:
          - exp_labels: { pool: web, type: db }
            exp_annotations: { summary: 'web keeps shedding db tasks that would miss their deadlines' }
      - { alertname: TidepoolSheds, eval_time: 16m }
  - interval: 1m
    input_series:
      - { series: 'tidepool_type_unclaimed{pool="mail",type="old",instance="a"}', values: '0 7x9 0x5' }
      - { series: 'tidepool_type_unclaimed{pool="mail",type="old",instance="b"}', values: '0 7x9 0x5' }
    alert_rule_test:
      - { alertname: TidepoolTypeUnclaimed, eval_time: 4m }
      - alertname: TidepoolTypeUnclaimed
        eval_time: 8m
        exp_alerts:
          - exp_labels: { pool: mail, type: old }
            exp_annotations: { summary: 'No running node of mail has registered old, whose tasks are due' }
      - { alertname: TidepoolTypeUnclaimed, eval_time: 14m }
  - interval: 1m
    input_series:
      - { series: 'tidepool_oldest_wait_seconds{pool="mail"}', values: '3600+60x9 0x5' }
    alert_rule_test:
      - { alertname: TidepoolTasksWaitLong, eval_time: 4m }
      - alertname: TidepoolTasksWaitLong
        eval_time: 8m
        exp_alerts:
          - exp_labels: { pool: mail }
            exp_annotations: { summary: 'A task in mail has waited over 30 s for a worker' }
      - { alertname: TidepoolTasksWaitLong, eval_time: 14m }
  - interval: 1m
    input_series:
      - { series: 'tidepool_type_unfit{pool="mail",type="send",instance="a"}', values: '0 2x9 0x5' }
      - { series: 'tidepool_firings_skipped_total{pool="mail",instance="a"}', values: '0 0 1x30' }
      - { series: 'tidepool_dead_warnings_total{pool="mail",instance="a"}', values: '0 0 1x30' }
    alert_rule_test:
      - { alertname: TidepoolTasksUnfit, eval_time: 4m }
      - alertname: TidepoolTasksUnfit
        eval_time: 8m
        exp_alerts:
          - exp_labels: { pool: mail, type: send }
            exp_annotations: { summary: 'No node of mail can read or hold 2 send tasks; their pages say why' }
      - { alertname: TidepoolTasksUnfit, eval_time: 14m }
      - { alertname: TidepoolScheduleSkips, eval_time: 1m }
      - alertname: TidepoolScheduleSkips
        eval_time: 3m
        exp_alerts:
          - exp_labels: { pool: mail }
            exp_annotations: { summary: 'A schedule of mail has skipped a firing; its status says why' }
      - { alertname: TidepoolScheduleSkips, eval_time: 20m }
      - { alertname: TidepoolDeletesDeadTasks, eval_time: 1m }
      - alertname: TidepoolDeletesDeadTasks
        eval_time: 3m
        exp_alerts:
          - exp_labels: { pool: mail }
            exp_annotations: { summary: 'Dead tasks of mail are nearing deadRetentionMs; the log says when they go' }
  - interval: 1m
    input_series:
      - { series: 'tidepool_type_outage{pool="mail",type="send",instance="a"}', values: '0 1x4 0x5' }
      - { series: 'tidepool_type_outage{pool="mail",type="send",instance="b"}', values: '0 1x4 0x5' }
    alert_rule_test:
      - { alertname: TidepoolOutage, eval_time: 2m }
      - alertname: TidepoolOutage
        eval_time: 4m
        exp_alerts:
          - exp_labels: { pool: mail, type: send }
            exp_annotations: { summary: 'Nearly every send call in mail fails, so retries are put off' }
      - { alertname: TidepoolOutage, eval_time: 8m }
