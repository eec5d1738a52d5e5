# An agent, its OPA and its gate. This has not been run on a cluster: see ../README.md.
apiVersion: apps/v1
kind: Deployment
metadata: {name: support-agent, namespace: agents}
spec:
  replicas: 3
  selector: {matchLabels: {app: support-agent}}
  template:
    metadata:
      labels: {app: support-agent, rollcall/release: "1.0.0"}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      # As native sidecars, they are ready before the agent starts, and stop after it.
      initContainers:
        - name: opa
          image: openpolicyagent/opa:1.22.4
          restartPolicy: Always
          args:
            - run
            - --server
            - --addr=127.0.0.1:8181
            - --skip-version-check
            - --authentication=token
            - --authorization=basic
            - --bundle
            - /bundle/bundle.tar.gz
          envFrom: [{secretRef: {name: opa-token}}] # SIDECAR_TOKEN, for the bundle's system.authz
          volumeMounts: [{name: bundle, mountPath: /bundle, readOnly: true}]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        - name: gate
          image: ROLLCALL_IMAGE
          restartPolicy: Always
          args: [gate]
          terminationMessagePolicy: FallbackToLogsOnError # so the pod's status shows tampering that was not cleared
          env:
            - {name: ROLLCALL_AGENT, value: support-agent}
            - {name: ROLLCALL_ENV, value: production}
            - name: ROLLCALL_RELEASE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['rollcall/release']"}}
            - name: ROLLCALL_INSTANCE
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: ROLLCALL_SOURCE, value: "https://MIRROR_HOST:8444"} # or s3://EVIDENCE_BUCKET
            - {name: ROLLCALL_ROOT_KEY, value: /etc/rollcall/root.pub}
            - {name: ROLLCALL_TLS, value: /etc/rollcall}
            - {name: ROLLCALL_DIR, value: /var/lib/rollcall/gate}
            - {name: ROLLCALL_OPA, value: "http://127.0.0.1:8181"}
            - {name: ROLLCALL_OPA_TOKEN_FILE, value: /etc/rollcall/SIDECAR_TOKEN}
            - {name: ROLLCALL_PROBES, value: ":9444"}
          ports: [{name: gate, containerPort: 9443}]
          startupProbe: {httpGet: {path: /readyz, port: 9444}, periodSeconds: 1, failureThreshold: 120}
          readinessProbe: {httpGet: {path: /readyz, port: 9444}, periodSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: 9444}}
          resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 128Mi}}
          volumeMounts:
            - {name: gate-files, mountPath: /etc/rollcall, readOnly: true}
            - {name: gate-state, mountPath: /var/lib/rollcall}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      containers:
        - name: agent # asks POST http://127.0.0.1:8181/v1/data/agent/authz/allow
          image: AGENT_IMAGE
      volumes:
        - {name: bundle, configMap: {name: support-agent-bundle}}
        - {name: gate-state, emptyDir: {}}
        - name: gate-files
          projected: {sources: [{secret: {name: gate-tls}}, {secret: {name: opa-token}}]}
---
# One DNS record for each pod, ready or not: an unready gate must still be asked.
apiVersion: v1
kind: Service
metadata: {name: support-agent-gates, namespace: agents}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: support-agent}
  ports: [{name: gate, port: 9443}]
