# docs/operators/alerts.md says what to do for each. Every gateway reports the turnkeep_cluster_* metrics, hence `max`.
groups:
  - name: turnkeep-serving
    rules:
      - alert: TurnkeepNoGateway
        expr: absent(up{job="turnkeep-gateway"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations: { summary: No gateway answers Prometheus. }

      - alert: TurnkeepRedisUnreachable
        expr: max(turnkeep_gateway_redis_up) == 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: No gateway can use all of Redis. }

      - alert: TurnkeepShardDown
        expr: min(turnkeep_gateway_lost_shards) > 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "{{ $value }} shards of Redis Cluster are down, and their matches wait." }

      - alert: TurnkeepPartitionsUnowned
        expr: max(turnkeep_cluster_unowned_partitions) > 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "{{ $value }} partitions have no worker." }

      - alert: TurnkeepUnreachable
        expr: max(turnkeep_gateway_reachable) == 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "No gateway can reach itself at its public URL, and clocks stand still." }

      - alert: TurnkeepOverloaded
        expr: max(avg_over_time(turnkeep_gateway_busy[2m])) > 0.5
        labels: { severity: critical }
        annotations: { summary: A gateway is refusing new matches and spectators. }

      - alert: TurnkeepPlayersGone
        # Clocks run on through an outage that the gateways cannot see, so it needs an operator at once.
        expr: |
          sum(turnkeep_gateway_sockets) < 0.1 * (max_over_time(sum(turnkeep_gateway_sockets)[10m:10s]) >= 100)
          unless max(turnkeep_cluster_clocks_paused) == 1
          unless max(turnkeep_gateway_reachable) == 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "Over 90% of the sockets have gone, and clocks are running." }

      - alert: TurnkeepCommandsUnavailable
        expr: |
          sum(rate(turnkeep_gateway_commands_total{outcome="unavailable"}[2m]))
            / sum(rate(turnkeep_gateway_commands_total[2m])) > 0.05
        for: 3m
        labels: { severity: critical }
        annotations: { summary: "{{ $value | humanizePercentage }} of commands are answered with unavailable." }

      - alert: TurnkeepCommandsWaiting
        expr: max(turnkeep_cluster_command_wait_seconds) > 5
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "The oldest command has waited {{ $value | humanizeDuration }}." }

      - alert: TurnkeepCommandsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(turnkeep_gateway_command_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations: { summary: One command in a hundred takes over 0.5 s. }

      - alert: TurnkeepTimersOverdue
        expr: max(turnkeep_cluster_timer_overdue_seconds) > 5
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "A timer is {{ $value | humanizeDuration }} overdue." }

      - alert: TurnkeepOutboxStuck
        expr: max(turnkeep_cluster_outbox_wait_seconds) > 30
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "Lists, ladders and notices are {{ $value | humanizeDuration }} behind." }

      - alert: TurnkeepOutboxBlocked
        expr: sum(turnkeep_worker_blocked_outboxes) > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $value }} outboxes wait behind an event that their worker cannot relay." }

      - alert: TurnkeepConsumerLagging
        expr: max by (consumer) (turnkeep_worker_consumer_lag_seconds) > 10
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "The {{ $labels.consumer }} consumer is {{ $value | humanizeDuration }} behind." }

  - name: turnkeep-matches
    rules:
      - alert: TurnkeepRolledBack
        expr: sum(increase(turnkeep_gateway_rollbacks_total[15m])) > 0
        labels: { severity: critical }
        annotations: { summary: Redis has lost moves that players had seen. }

      - alert: TurnkeepMatchesFailed
        expr: max(turnkeep_cluster_failed_matches) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} matches cannot be run." }

      - alert: TurnkeepRulesFailing
        expr: sum(increase(turnkeep_worker_rules_failures_total[15m])) > 0
        labels: { severity: warning }
        annotations: { summary: A game's code has raised or run too long. }

      - alert: TurnkeepClocksPaused
        expr: max(turnkeep_cluster_clocks_paused) == 1
        for: 30m
        labels: { severity: warning }
        annotations: { summary: All clocks have been paused for 30 minutes. }

      - alert: TurnkeepClosed
        expr: max(turnkeep_cluster_closed) == 1
        for: 1h
        labels: { severity: warning }
        annotations: { summary: New matches have been refused for an hour. }

  - name: turnkeep-jobs
    rules:
      - alert: TurnkeepNoJobRunner
        expr: max(turnkeep_cluster_job_runner_up) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          {
            summary: "No job runner is reporting. Without one, house bots do not move and their matches' clocks are stopped.",
          }

      - alert: TurnkeepWebhooksWaiting
        # A tenth of QUEUED_WEBHOOKS.
        expr: max(turnkeep_cluster_webhooks_waiting) > 1000
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} deliveries wait for one receiver." }

      - alert: TurnkeepWebhooksUndelivered
        expr: max(turnkeep_cluster_webhooks_failed + turnkeep_cluster_webhook_receivers_disabled) > 0
        labels: { severity: warning }
        annotations: { summary: "A webhook receiver is disabled, or deliveries have failed permanently." }

  - name: turnkeep-capacity
    rules:
      - alert: TurnkeepProcessDown
        expr: up{job=~"turnkeep-(gateway|worker)"} == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} does not answer Prometheus." }

      - alert: TurnkeepProcessCutOff
        expr: |
          (turnkeep_gateway_redis_up == 0 or turnkeep_worker_redis_up == 0)
          and on () max(turnkeep_gateway_redis_up) == 1
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot use Redis, though others can." }

      - alert: TurnkeepNoSpareWorker
        expr: max(turnkeep_cluster_workers) == 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: Only one worker is running. }

      - alert: TurnkeepLeasesLost
        expr: sum(increase(turnkeep_worker_leases_lost_total[5m])) > 0
        # Longer than the window, so that one stall does not fire it.
        for: 15m
        labels: { severity: warning }
        annotations: { summary: Workers keep losing their leases. }

      - alert: TurnkeepProcessBusy
        expr: rate(process_cpu_seconds_total{job=~"turnkeep-(gateway|worker)"}[5m]) > 0.8
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its one core." }

      - alert: TurnkeepSocketsNearLimit
        # Four fifths of SOCKETS_PER_GATEWAY.
        expr: turnkeep_gateway_sockets > 40000
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has {{ $value }} sockets." }

      - alert: TurnkeepRedisMemoryHigh
        expr: max(turnkeep_cluster_redis_memory_ratio) > 0.8
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Redis uses {{ $value | humanizePercentage }} of its memory." }

      - alert: TurnkeepRedisMemoryFull
        expr: max(turnkeep_cluster_redis_memory_ratio) > 0.95
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "Redis uses {{ $value | humanizePercentage }} of its memory." }
