apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespaces.yaml, proxy.yaml, network-policy.yaml]
# Its name carries a digest, so a changed policy restarts the proxy.
configMapGenerator:
  - {name: repogate-policy, namespace: repogate, files: [repogate.yaml]}
images:
  - {name: repogate, newName: registry.example.com/repogate, newTag: 0.1.0}
