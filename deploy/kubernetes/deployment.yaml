apiVersion: apps/v1
kind: Deployment
metadata:
  name: dialtongue
spec:
  strategy:
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 }
  template:
    spec:
      automountServiceAccountToken: false
      # A Service of this name would otherwise add DIALTONGUE_* variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 200
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: dialtongue }
      containers:
        - name: dialtongue
          image: dialtongue
          envFrom:
            - secretRef: { name: dialtongue }
          env:
            - { name: DIALTONGUE_WORKERS, value: "2" }
            - { name: DIALTONGUE_GRACE_SECONDS, value: "180" }
            - { name: DIALTONGUE_MAX_UPLOAD_MIB, value: "256" }
            - { name: DIALTONGUE_LOG_FORMAT, value: json }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { memory: 2Gi }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Lets the pod leave the Service before it starts to refuse calls. Needs Kubernetes 1.30.
            preStop:
              sleep: { seconds: 5 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
