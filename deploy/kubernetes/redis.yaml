# One Redis on a volume. While it restarts nothing is served, and clocks stand still.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/component: redis }
  template:
    metadata:
      labels: { app.kubernetes.io/component: redis }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: redis:8.2-alpine
          command: [sh, /etc/turnkeep/start, --dir, /data]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: turnkeep, key: REDIS_PASSWORD }
            - name: REDIS_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: { name: turnkeep, key: REDIS_ADMIN_PASSWORD }
            - { name: REDISCLI_AUTH, value: $(REDIS_ADMIN_PASSWORD) }
            - { name: REDIS_MAXMEMORY, value: 1gb }
          ports:
            - { name: redis, containerPort: 6379 }
          # No liveness probe: it would end a Redis that is loading a long file, again and again.
          readinessProbe:
            exec:
              command: [redis-cli, -e, --user, admin, ping]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 15
          # Twice REDIS_MAXMEMORY, for the copy that rewrites the append-only file.
          resources:
            requests: { cpu: 500m, memory: 2Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: settings, mountPath: /etc/turnkeep }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: redis }
        - name: tmp
          emptyDir: { sizeLimit: 1Mi }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
# Not headless: clients keep one address across restarts, and wait for no DNS cache.
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: { app.kubernetes.io/component: redis }
  ports:
    - { name: redis, port: 6379, targetPort: redis }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: redis }
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: turnkeep }
      ports:
        - port: redis
