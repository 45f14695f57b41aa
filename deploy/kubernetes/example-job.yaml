# An agent's pod. It is not part of the kustomization.
apiVersion: batch/v1
kind: Job
metadata: {name: worker, namespace: sandboxes}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: buildpack-deps:bookworm-scm
          command: [git, ls-remote, "https://github.com/acme/widgets"]
          envFrom:
            - secretRef: {name: repogate-worker-env}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: ca, mountPath: /etc/repogate, readOnly: true}
      volumes:
        - name: ca
          configMap: {name: repogate-ca}
