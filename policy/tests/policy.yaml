# The policy that cases.yaml tests. Its secrets are never read by `repogate test`.
github:
  token: {env: GITHUB_TOKEN}
protected_branches: ["release/*"]
agents:
  worker:
    secret: {env: WORKER_SECRET}
    mode: prs
    repos: [acme/widgets]
    read_repos: [acme/design]
    hosts:
      - preset: crates
      - {host: api.anthropic.com, methods: [POST], paths: [/v1/messages]}
  releaser:
    secret: {env: RELEASER_SECRET}
    mode: maintain
    repos: [acme/widgets, acme/design]
    branches: ["**"]
    require_plan: true
