# repogate's policy. `repogate check` validates it, and SIGHUP reloads it.
# Relative paths start at this file. A secret is {env: NAME} or {file: PATH}.

listen: 127.0.0.1:3128
admin: {listen: "127.0.0.1:3129"}

# The CA's key, the admin token, the store and the audit log. Keep it out of every sandbox.
state_dir: state

github:
  # The real token, which only the proxy sees. Or `app: {id: 123, private_key: {file: app.pem}}`.
  token: {env: GITHUB_TOKEN}

agents:
  # `repogate env worker` prints this agent's environment.
  worker:
    # Its password for the proxy.
    secret: {file: state/worker.secret}

    # Each includes those above it; `repogate actions` has the details.
    #   read      clone, fetch, read and search
    #   issues    open and edit issues; comment
    #   prs       push to `branches`; open and review pull requests
    #   merge     approve and merge
    #   maintain  tags, releases, labels, checks and workflow runs
    mode: read

    # OWNER/NAME, with * for any run of characters. All else is denied.
    repos: [acme/widgets]
    # Only read, whatever the mode.
    read_repos: []
    # The branches that it may create, move and delete.
    branches: ["agent/**"]

    # Single actions on top of the mode, such as actions.rerun. `deny` takes away, and wins.
    allow: []
    deny: []

    # Hosts other than GitHub's, such as api.anthropic.com or "*.crates.io".
    hosts: []

    # If true, it writes only while it holds a task of an approved plan.
    require_plan: false

# Beside each repository's default branch, such as "release/*". Only a merge moves these.
protected_branches: []
