# An agent that opens pull requests. Neither GitHub's token nor the model's key enters its sandbox.
github:
  token: {env: GITHUB_TOKEN}
agents:
  coder:
    secret: {env: CODER_SECRET}
    mode: prs
    repos: [acme/widgets]
    read_repos: [acme/design]
    # For dependencies that live on GitHub.
    public_reads: true
    allow: [actions.rerun]
    hosts:
      - preset: crates
      - preset: npm
      - host: api.anthropic.com
        header: {name: x-api-key, secret: {env: ANTHROPIC_API_KEY}}
protected_branches: ["release/*"]
protected_paths: [".github/**", CODEOWNERS]
