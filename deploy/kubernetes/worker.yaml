apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  minReadySeconds: 5
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker }
    spec:
      # No preStop: nothing routes to a worker, and on SIGTERM it hands its partitions over.
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: worker }
      containers:
        - name: turnkeep
          args: [worker, --metrics-port, "9100"]
          env:
            - name: TURNKEEP_REDIS
              valueFrom:
                secretKeyRef: { name: turnkeep, key: TURNKEEP_REDIS }
          ports:
            - { name: metrics, containerPort: 9100 }
          # A worker is alive without Redis, so only this keeps a wrong URL from replacing those that work.
          startupProbe:
            exec:
              command: [turnkeep, doctor]
            periodSeconds: 5
            timeoutSeconds: 20
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          # No limit on CPU: rules are timed by the wall clock, so throttling could make them fail.
          resources:
            requests: { cpu: "1", memory: 512Mi }
            # Room for a full cache of 100,000 matches.
            limits: { memory: 4Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
