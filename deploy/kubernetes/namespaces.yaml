# Apart, so that no sandbox can mount the proxy's secrets. `restricted` also forbids the host's
# network, to which no NetworkPolicy applies.
apiVersion: v1
kind: Namespace
metadata:
  name: repogate
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Namespace
metadata:
  name: sandboxes
  labels: {pod-security.kubernetes.io/enforce: restricted}
