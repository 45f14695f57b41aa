listen: 0.0.0.0:3128
# For the probes. Off loopback, the admin port serves only TLS.
admin:
  listen: 0.0.0.0:3129
  tls: {cert: /run/secrets/repogate/admin.pem, key: /run/secrets/repogate/admin.key}
state_dir: /var/lib/repogate/state
ca: {cert: /run/secrets/repogate/ca.pem, key: /run/secrets/repogate/ca.key}
audit: {stdout: true}
github:
  token: {file: /run/secrets/repogate/github-token}
agents:
  worker:
    secret: {file: /run/secrets/repogate/worker}
    mode: prs
    repos: [acme/widgets]
