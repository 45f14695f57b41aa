# An agent that answers and labels issues across an organisation, and can change no code.
github:
  token: {env: GITHUB_TOKEN}
agents:
  triage:
    secret: {env: TRIAGE_SECRET}
    mode: issues
    repos: ["acme/*"]
    # The more exact pattern wins, so it only reads this one.
    read_repos: [acme/handbook]
    deny: [discussion.write]
    budget: {requests: 2000, writes: 200, period_s: 3600}
    hosts: [api.anthropic.com]
