# Every pod in `sandboxes` reaches the proxy port and nothing else. Not even DNS, which can carry
# data out: the proxy resolves names, and sandboxes know it by its cluster address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-the-proxy, namespace: sandboxes}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: repogate}
          podSelector:
            matchLabels: {app.kubernetes.io/name: repogate}
      ports:
        - {protocol: TCP, port: 3128}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: repogate, namespace: repogate}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: repogate}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: sandboxes}
      ports:
        - {protocol: TCP, port: 3128}
    # Give this label to the namespaces of Prometheus and of your ingress.
    - from:
        - namespaceSelector:
            matchLabels: {repogate-admin: "true"}
      ports:
        - {protocol: TCP, port: 3129}
