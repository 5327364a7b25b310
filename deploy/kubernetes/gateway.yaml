apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  minReadySeconds: 5
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/component: gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/component: gateway }
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: gateway }
      containers:
        - name: turnkeep
          args: [gateway, --metrics-port, "9100"]
          env:
            - name: TURNKEEP_REDIS
              valueFrom:
                secretKeyRef: { name: turnkeep, key: TURNKEEP_REDIS }
            - name: TURNKEEP_ARCHIVE
              valueFrom:
                secretKeyRef: { name: turnkeep, key: TURNKEEP_ARCHIVE }
            - name: TURNKEEP_SECRET
              valueFrom:
                secretKeyRef: { name: turnkeep, key: TURNKEEP_SECRET }
            - name: TURNKEEP_SERVER_KEY
              valueFrom:
                secretKeyRef: { name: turnkeep, key: TURNKEEP_SERVER_KEY, optional: true }
            - name: TURNKEEP_OPERATOR_TOKEN
              valueFrom:
                secretKeyRef: { name: turnkeep, key: TURNKEEP_OPERATOR_TOKEN, optional: true }
          ports:
            - { name: http, containerPort: 8000 }
            - { name: metrics, containerPort: 9100 }
          # A new gateway gets no traffic until it has seen the cluster work, so a wrong setting stops a rollout.
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 600
          # Not /readyz, which fails on all gateways at once when Redis or every worker is down. Players would
          # then get no page, and no error that their clients understand.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          lifecycle:
            # It keeps serving until load balancers have removed it. SIGTERM then sends its sockets elsewhere.
            preStop:
              sleep: { seconds: 10 }
          # No limit on CPU: it cannot use much more than one core, and throttling adds to every move's latency.
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: { app.kubernetes.io/component: gateway }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: gateway }
