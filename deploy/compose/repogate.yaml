# The admin port stays on the container's loopback: `docker compose exec repogate repogate …`.
listen: 0.0.0.0:3128
state_dir: /var/lib/repogate
github:
  token: {env: GITHUB_TOKEN}
agents:
  worker:
    secret: {env: WORKER_SECRET}
    mode: prs
    repos: [acme/widgets]
