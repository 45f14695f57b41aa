apiVersion: v1
kind: Service
metadata: {name: repogate, namespace: repogate}
spec:
  selector: {app.kubernetes.io/name: repogate}
  ports:
    - {name: proxy, port: 3128}
    - {name: admin, port: 3129}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: repogate, namespace: repogate}
spec:
  # More than one needs `store.url`: see docs/replicas.md.
  replicas: 1
  serviceName: repogate
  selector:
    matchLabels: {app.kubernetes.io/name: repogate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: repogate}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: repogate
          image: repogate
          ports:
            - {name: proxy, containerPort: 3128}
            - {name: admin, containerPort: 3129}
          startupProbe:
            httpGet: {scheme: HTTPS, port: admin, path: /readyz}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {scheme: HTTPS, port: admin, path: /readyz}
            periodSeconds: 5
          livenessProbe:
            httpGet: {scheme: HTTPS, port: admin, path: /healthz}
            timeoutSeconds: 5
          lifecycle:
            # The Service needs a moment to stop sending new connections.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/repogate, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/repogate, readOnly: true}
            - {name: state, mountPath: /var/lib/repogate}
      volumes:
        - name: policy
          configMap: {name: repogate-policy}
        - name: secrets
          # 0440: repogate refuses a key that all users can read.
          secret: {secretName: repogate, defaultMode: 288}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        # `audit.max_size`, and room for the cache of repositories.
        resources:
          requests: {storage: 30Gi}
