# For /etc/repogate/repogate.yaml. Each secret has a LoadCredential line in the unit.
listen: 127.0.0.1:3128
state_dir: /var/lib/repogate
github:
  token: {file: /run/credentials/repogate.service/github-token}
agents:
  worker:
    secret: {file: /run/credentials/repogate.service/worker}
    mode: prs
    repos: [acme/widgets]
