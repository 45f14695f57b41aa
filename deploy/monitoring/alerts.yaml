# Prometheus alert rules. RepogateDown expects the scrape job to be named `repogate`.
# A counter that first appears at 1 shows no increase, hence the rules with `unless ... offset`.
groups:
  - name: repogate
    rules:
      - alert: RepogateDown
        expr: up{job="repogate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: Agents behind it cannot reach GitHub.

      - alert: RepogateAuditLogUnwritable
        expr: repogate_audit_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its audit log"
          description: Requests get a 503 until it can. Check the disk of the state folder.

      - alert: RepogateCutOff
        expr: repogate_store_cut_off == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is cut off from its database"
          description: It denies writes, grants and minted credentials until it is back in touch.

      - alert: RepogateDenialsEvicted
        expr: increase(repogate_audit_evicted_denials_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} deleted denials before their time"
          description: The log outgrew audit.max_size. Look for an agent that floods it, or raise the size.

      - alert: RepogateFaults
        expr: |
          sum by (instance) (rate(repogate_requests_total{verdict="error"}[5m]))
          / sum by (instance) (rate(repogate_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of requests through {{ $labels.instance }} end in a fault"
          description: See repogate audit --verdict error --since 15m.

      - alert: RepogateSecretInRequest
        expr: |
          sum by (agent) (
            increase(repogate_requests_total{reason="secret-in-request"}[15m]) > 0
            or (repogate_requests_total{reason="secret-in-request"} > 0 unless repogate_requests_total{reason="secret-in-request"} offset 15m)
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.agent }} tried to send a secret to GitHub"
          description: It was refused, but the secret is in the sandbox. See repogate audit --reason secret-in-request.

      - alert: RepogateOutOfScope
        expr: |
          sum by (agent) (increase(repogate_requests_total{reason=~"repo-not-allowed|host-not-allowed|address-not-allowed"}[10m])) > 50
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} keeps asking for what is outside its scope"
          description: It is probing, or its policy is too narrow. See repogate audit summary --verdict deny --since 1h.

      - alert: RepogateFailedLogins
        expr: sum by (instance) (increase(repogate_requests_total{reason="unauthenticated"}[10m])) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing logins"
          description: A secret is stale, or someone is guessing. See repogate audit --reason unauthenticated.

      - alert: RepogateBudgetSpent
        expr: sum by (agent) (rate(repogate_requests_total{reason="rate-limited"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} keeps running into its budget"
          description: It is in a loop, or its budget is too small.

      - alert: RepogateGitHubQuotaLow
        expr: |
          repogate_github_quota_remaining{resource=~"core|graphql"} / repogate_github_quota_limit < 0.1
          and on (instance, resource) sum by (instance, resource) (rate(repogate_github_quota_used_total[15m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Under 10% of GitHub's {{ $labels.resource }} quota is left"
          description: The dashboard shows which agent uses it. A budget caps one agent.

      - alert: RepogateReloadRefused
        expr: |
          increase(repogate_reloads_total{outcome="refused"}[30m]) > 0
          or (repogate_reloads_total{outcome="refused"} > 0 unless repogate_reloads_total{outcome="refused"} offset 30m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused a new configuration"
          description: The old policy is still in force. repogate check names the fault.

      - alert: RepogateGovernorFailing
        expr: sum by (instance, exported_job) (rate(repogate_governor_failures_total[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The control plane on {{ $labels.instance }} keeps failing at {{ $labels.exported_job }}"
          description: The proxy's standard error has the cause.

      - alert: RepogateEpicsNeedAPerson
        expr: max by (state) (repogate_planning_epics{state=~"stuck|escalated"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Some epics are {{ $labels.state }}"
          description: They do not move until a person looks at them.

      - alert: RepogateArchitectPaused
        expr: max(repogate_planning_waiting_on_pause) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Epics wait for a paused architect"
          description: Resume the architect, or write their plans by hand.
