# Prometheus alert rules. The thresholds are starting points.
groups:
  - name: tidepool
    rules:
      - alert: TidepoolTasksWaitLong
        expr: tidepool_oldest_wait_seconds > 30
        for: 5m
        annotations:
          summary: 'A task in {{ $labels.pool }} has waited over 30 s for a worker'
      - alert: TidepoolRefusesTasks
        expr: rate(tidepool_rejected_total[5m]) > 0
        for: 10m
        annotations:
          summary: '{{ $labels.pool }} keeps refusing tasks'
      - alert: TidepoolStuckTasks
        expr: tidepool_stuck > 0
        for: 5m
        annotations:
          summary: '{{ $labels.pool }} has stuck tasks; their stacks are in the log'
      - alert: TidepoolAtMaximum
        expr: tidepool_workers{state="active"} >= ignoring (state) tidepool_max_workers
        for: 15m
        annotations:
          summary: 'Every worker that {{ $labels.pool }} may have is busy'
      - alert: TidepoolTasksFail
        expr: sum by (pool, type) (rate(tidepool_tasks_total{outcome="failed"}[5m])) > 0.1 * sum by (pool, type) (rate(tidepool_tasks_total[5m]))
        for: 10m
        annotations:
          summary: 'Over a tenth of the {{ $labels.type }} tasks in {{ $labels.pool }} fail'
      - alert: TidepoolOutage
        expr: max by (pool, type) (tidepool_type_outage) == 1
        for: 2m
        annotations:
          summary: 'Nearly every {{ $labels.type }} call in {{ $labels.pool }} fails, so retries are put off'
      - alert: TidepoolSourceFails
        expr: rate(tidepool_loads_total{outcome="failed"}[5m]) > 0
        for: 10m
        annotations:
          summary: 'A source or the store of {{ $labels.pool }} keeps failing'
      - alert: TidepoolStoreUnusable
        expr: tidepool_store_up == 0
        for: 1m
        annotations:
          summary: '{{ $labels.instance }} cannot use the store of {{ $labels.pool }}; the cause is in its log'
      - alert: TidepoolDeadTasks
        expr: max by (pool, type) (tidepool_type_stored{state="dead"}) > 0
        for: 5m
        annotations:
          summary: '{{ $labels.pool }} has {{ $value }} dead {{ $labels.type }} tasks to retry or discard'
      - alert: TidepoolSheds
        expr: sum by (pool, type) (rate(tidepool_shed_total[2m])) > 0
        for: 5m
        annotations:
          summary: '{{ $labels.pool }} keeps shedding {{ $labels.type }} tasks that would miss their deadlines'
      - alert: TidepoolTypeUnclaimed
        expr: max by (pool, type) (tidepool_type_unclaimed) > 0
        for: 5m
        annotations:
          summary: 'No running node of {{ $labels.pool }} has registered {{ $labels.type }}, whose tasks are due'
      - alert: TidepoolTasksUnfit
        expr: max by (pool, type) (tidepool_type_unfit) > 0
        for: 5m
        annotations:
          summary: 'No node of {{ $labels.pool }} can read or hold {{ $value }} {{ $labels.type }} tasks; their pages say why'
      - alert: TidepoolScheduleSkips
        expr: sum by (pool) (increase(tidepool_firings_skipped_total[15m])) > 0
        annotations:
          summary: 'A schedule of {{ $labels.pool }} has skipped a firing; its status says why'
      - alert: TidepoolDeletesDeadTasks
        expr: sum by (pool) (increase(tidepool_dead_warnings_total[1h])) > 0
        annotations:
          summary: 'Dead tasks of {{ $labels.pool }} are nearing deadRetentionMs; the log says when they go'
