groups:
  - name: freshet
    rules:
      - alert: FreshetViewFailed
        expr: freshet_view_failed == 1
        for: 2m
        annotations:
          summary: "View {{ $labels.view }} has failed. SHOW MATERIALIZED VIEWS gives the cause."
      - alert: FreshetViewLags
        expr: freshet_view_lag_seconds{kind="CONTINUOUS"} > 300
        for: 5m
        annotations:
          summary: "View {{ $labels.view }} is more than five minutes behind its tables."
      - alert: FreshetUpkeepFails
        expr: increase(flink_taskmanager_job_task_operator_freshet_upkeep_failures[30m]) > 10
        annotations:
          summary: "{{ $labels.job_name }} cannot compact its table. The task manager's log says why."
