# Agents that work from approved plans. One plans, two write, and one merges but cannot push.
github:
  app: {id: 123456, private_key: {file: app.pem}}
defaults:
  repos: [acme/widgets, "acme/docs-*"]
  hosts: [api.anthropic.com]
agents:
  architect:
    secret: {env: ARCHITECT_SECRET}
  backend:
    secret: {env: BACKEND_SECRET}
    mode: prs
    branches: ["agent/backend/**"]
    require_plan: true
  frontend:
    secret: {env: FRONTEND_SECRET}
    mode: prs
    branches: ["agent/frontend/**"]
    require_plan: true
  merger:
    secret: {env: MERGER_SECRET}
    mode: merge
    deny: [ref.write, ref.delete, object.write, lfs.upload]
acmm_level: 5
planning:
  architect: architect
  plan_from_label: true
  repos: [acme/widgets]
