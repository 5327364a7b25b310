# For `promtool test rules`. Each check lists every alert that fires at its time, so one that should not also fails it.
rule_files: [alerts.yaml]
evaluation_interval: 30s

tests:
  - name: one gateway dies, then the other
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x4 0x20 }
      - { series: 'up{job="turnkeep-gateway", instance="b"}', values: 1x9 stale }
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="TurnkeepProcessDown"}', value: 1 }
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="TurnkeepNoGateway"}', value: 1 }
          - { labels: '{alertname="TurnkeepProcessDown"}', value: 1 }

  - name: one gateway is overloaded, and later neither can be reached
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_busy{instance="a"}', values: 0x2 1x3 0x12 }
      - { series: 'turnkeep_gateway_reachable{instance="a"}', values: 0x19 }
      - { series: 'turnkeep_gateway_reachable{instance="b"}', values: 1x9 0x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="TurnkeepOverloaded"}', value: 1 }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="TurnkeepUnreachable"}', value: 1 }

  - name: one process loses Redis, then all do
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_redis_up{instance="a"}', values: 1x9 0x9 }
      - { series: 'turnkeep_gateway_redis_up{instance="b"}', values: 1x9 0x9 }
      - { series: 'turnkeep_worker_redis_up{instance="w"}', values: 1x4 0x14 }
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="TurnkeepProcessCutOff"}', value: 1 }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="TurnkeepRedisUnreachable"}', value: 1 }

  - name: one gateway loses a shard, then all do
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_lost_shards{instance="a"}', values: 1x19 }
      - { series: 'turnkeep_gateway_lost_shards{instance="b"}', values: 0x9 1x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="TurnkeepShardDown"}', value: 1 }

  - name: a takeover fires no alert, and a lasting gap fires one however many gateways see it
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_cluster_unowned_partitions{instance="a"}', values: 0 8 0 0 8x9 }
      - { series: 'turnkeep_cluster_unowned_partitions{instance="b"}', values: 0 0 0 0 8x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="TurnkeepPartitionsUnowned"}', value: 1 }

  - name: the balancer dies, and the operator pauses
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_sockets{instance="a"}', values: 500x9 0x60 }
      - { series: 'turnkeep_cluster_clocks_paused{instance="a"}', values: 0x11 1x60 }
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="TurnkeepPlayersGone"}', value: 1 }
      - expr: *firing
        eval_time: 13m
      - expr: *firing
        eval_time: 43m
        exp_samples:
          - { labels: '{alertname="TurnkeepClocksPaused"}', value: 1 }

  - name: sockets move to another gateway
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_sockets{instance="a"}', values: 500x9 0x9 }
      - { series: 'turnkeep_gateway_sockets{instance="b"}', values: 500x9 1000x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 12m

  - name: a quiet site empties
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_sockets{instance="a"}', values: 20x9 0x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 12m

  - name: refusals fire no alert, but unavailable does
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_commands_total{instance="a", outcome="accepted"}', values: 0+600x30 }
      - { series: 'turnkeep_gateway_commands_total{instance="a", outcome="refused"}', values: 0+600x30 }
      - { series: 'turnkeep_gateway_commands_total{instance="a", outcome="unavailable"}', values: 0x9 120+120x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="TurnkeepCommandsUnavailable"}', value: 1 }

  - name: queues grow
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_cluster_command_wait_seconds{instance="a"}', values: 1x4 9x9 }
      - { series: 'turnkeep_cluster_outbox_wait_seconds{instance="a"}', values: 10x4 60x9 }
      - { series: 'turnkeep_cluster_timer_overdue_seconds{instance="a"}', values: 1x4 9x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="TurnkeepCommandsWaiting"}', value: 1 }
          - { labels: '{alertname="TurnkeepOutboxStuck"}', value: 1 }
          - { labels: '{alertname="TurnkeepTimersOverdue"}', value: 1 }

  - name: commands slow down
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_command_seconds_bucket{instance="a", le="0.1"}', values: 0+100x15 1590+90x25 }
      - { series: 'turnkeep_gateway_command_seconds_bucket{instance="a", le="1.0"}', values: 0+100x41 }
      - { series: 'turnkeep_gateway_command_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x41 }
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="TurnkeepCommandsSlow"}', value: 1 }

  - name: a restart resets counters, and later they rise
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_gateway_rollbacks_total{instance="a"}', values: 3x4 0x4 1x30 }
      - { series: 'turnkeep_worker_rules_failures_total{instance="w"}', values: 3x4 0x4 1x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="TurnkeepRolledBack"}', value: 1 }
          - { labels: '{alertname="TurnkeepRulesFailing"}', value: 1 }
      - expr: *firing
        eval_time: 30m

  - name: leases are lost once, and later again and again
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_worker_leases_lost_total{instance="w"}', values: 0 8x29 9+1x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
      - expr: *firing
        eval_time: 20m
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - { labels: '{alertname="TurnkeepLeasesLost"}', value: 1 }

  - name: lasting conditions need an operator
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_cluster_failed_matches{instance="a"}', values: 2x70 }
      - { series: 'turnkeep_cluster_workers{instance="a"}', values: 1x70 }
      - { series: 'turnkeep_cluster_closed{instance="a"}', values: 1x70 }
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="TurnkeepMatchesFailed"}', value: 1 }
          - { labels: '{alertname="TurnkeepNoSpareWorker"}', value: 1 }
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - { labels: '{alertname="TurnkeepClosed"}', value: 1 }
          - { labels: '{alertname="TurnkeepMatchesFailed"}', value: 1 }
          - { labels: '{alertname="TurnkeepNoSpareWorker"}', value: 1 }

  - name: a receiver goes down, and later the job runners do
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_cluster_webhooks_waiting{instance="a"}', values: 50x4 2000x9 0x9 }
      - { series: 'turnkeep_cluster_job_runner_up{instance="a"}', values: 1x14 0x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="TurnkeepWebhooksWaiting"}', value: 1 }
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="TurnkeepNoJobRunner"}', value: 1 }

  - name: a receiver is gone, and later a delivery fails permanently
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x9 }
      - { series: 'turnkeep_cluster_webhook_receivers_disabled{instance="a"}', values: 1x2 0x6 }
      - { series: 'turnkeep_cluster_webhooks_failed{instance="a"}', values: 0x6 1x2 }
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - { labels: '{alertname="TurnkeepWebhooksUndelivered"}', value: 1 }
      - expr: *firing
        eval_time: 5m
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="TurnkeepWebhooksUndelivered"}', value: 1 }

  - name: a gateway fills up
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'process_cpu_seconds_total{job="turnkeep-gateway"}', values: 0+30x15 505+55x25 }
      - { series: 'process_cpu_seconds_total{job="another"}', values: 0+60x41 }
      - { series: 'turnkeep_gateway_sockets{instance="a"}', values: 30000x15 45000x25 }
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="TurnkeepProcessBusy"}', value: 1 }
          - { labels: '{alertname="TurnkeepSocketsNearLimit"}', value: 1 }

  - name: Redis fills up
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_cluster_redis_memory_ratio{instance="a"}', values: 0.7x14 0.85x14 0.99x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - { labels: '{alertname="TurnkeepRedisMemoryHigh"}', value: 1 }
      - expr: *firing
        eval_time: 32m
        exp_samples:
          - { labels: '{alertname="TurnkeepRedisMemoryFull"}', value: 1 }
          - { labels: '{alertname="TurnkeepRedisMemoryHigh"}', value: 1 }

  - name: an outbox is blocked until its worker is upgraded
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_worker_blocked_outboxes{instance="v"}', values: 0x20 }
      - { series: 'turnkeep_worker_blocked_outboxes{instance="w"}', values: 0x4 1x4 0x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="TurnkeepOutboxBlocked"}', value: 1 }
      - expr: *firing
        eval_time: 11m

  - name: one outbox consumer falls behind on one worker, and catches up
    interval: 1m
    input_series:
      - { series: 'up{job="turnkeep-gateway", instance="a"}', values: 1x99 }
      - { series: 'turnkeep_worker_consumer_lag_seconds{instance="v", consumer="ratings"}', values: 0x20 }
      - { series: 'turnkeep_worker_consumer_lag_seconds{instance="w", consumer="lists"}', values: 2x20 }
      - { series: 'turnkeep_worker_consumer_lag_seconds{instance="w", consumer="ratings"}', values: 0x4 60+60x4 0x10 }
    alert_rule_test:
      - alertname: TurnkeepConsumerLagging
        eval_time: 7m
        exp_alerts:
          - exp_labels: { consumer: ratings, severity: warning }
            exp_annotations: { summary: The ratings consumer is 3m 0s behind. }
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="TurnkeepConsumerLagging"}', value: 1 }
      - expr: *firing
        eval_time: 11m
