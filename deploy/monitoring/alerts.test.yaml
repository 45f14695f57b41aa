# promtool test rules alerts.test.yaml
# Each alert is seen both silent and firing. Samples are a minute apart.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="repogate",instance="a"}'
        values: 1+0x9 0+0x20
    alert_rule_test:
      - {alertname: RepogateDown, eval_time: 11m, exp_alerts: []}
      - alertname: RepogateDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, job: repogate, instance: a}
            exp_annotations:
              summary: a does not answer
              description: Agents behind it cannot reach GitHub.

  - interval: 1m
    input_series:
      - series: 'repogate_audit_writable{instance="a"}'
        values: 1+0x9 0+0x20
    alert_rule_test:
      - {alertname: RepogateAuditLogUnwritable, eval_time: 9m, exp_alerts: []}
      - alertname: RepogateAuditLogUnwritable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot write its audit log
              description: Requests get a 503 until it can. Check the disk of the state folder.

  - interval: 1m
    input_series:
      - series: 'repogate_audit_evicted_denials_total{instance="a"}'
        values: 0+0x9 40+0x20
    alert_rule_test:
      - {alertname: RepogateDenialsEvicted, eval_time: 9m, exp_alerts: []}
      - alertname: RepogateDenialsEvicted
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a deleted denials before their time
              description: The log outgrew audit.max_size. Look for an agent that floods it, or raise the size.

  - interval: 1m
    input_series:
      - series: 'repogate_requests_total{instance="a",verdict="allow"}'
        values: 0+100x60
      - series: 'repogate_requests_total{instance="a",verdict="error"}'
        values: 0+2x19 60+20x40
    alert_rule_test:
      - {alertname: RepogateFaults, eval_time: 28m, exp_alerts: []}
      - alertname: RepogateFaults
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Over 5% of requests through a end in a fault
              description: See repogate audit --verdict error --since 15m.

  - interval: 1m
    input_series:
      - series: 'repogate_requests_total{instance="a",agent="worker",reason="secret-in-request"}'
        values: _x10 1+0x40
    alert_rule_test:
      - {alertname: RepogateSecretInRequest, eval_time: 30m, exp_alerts: []}
      - alertname: RepogateSecretInRequest
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, agent: worker}
            exp_annotations:
              summary: worker tried to send a secret to GitHub
              description: It was refused, but the secret is in the sandbox. See repogate audit --reason secret-in-request.

  - interval: 1m
    input_series:
      - series: 'repogate_requests_total{agent="worker",reason="repo-not-allowed"}'
        values: 0+1x19 30+10x20
      - series: 'repogate_requests_total{agent="other",reason="mode-too-low"}'
        values: 0+50x40
    alert_rule_test:
      - {alertname: RepogateOutOfScope, eval_time: 18m, exp_alerts: []}
      - alertname: RepogateOutOfScope
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, agent: worker}
            exp_annotations:
              summary: worker keeps asking for what is outside its scope
              description: It is probing, or its policy is too narrow. See repogate audit summary --verdict deny --since 1h.

  - interval: 1m
    input_series:
      - series: 'repogate_requests_total{instance="a",reason="unauthenticated"}'
        values: 0+2x19 70+30x40
    alert_rule_test:
      - {alertname: RepogateFailedLogins, eval_time: 25m, exp_alerts: []}
      - alertname: RepogateFailedLogins
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a keeps refusing logins
              description: A secret is stale, or someone is guessing. See repogate audit --reason unauthenticated.

  - interval: 1m
    input_series:
      - series: 'repogate_requests_total{agent="worker",reason="rate-limited"}'
        values: 0+0x9 1+1x40
    alert_rule_test:
      - {alertname: RepogateBudgetSpent, eval_time: 20m, exp_alerts: []}
      - alertname: RepogateBudgetSpent
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, agent: worker}
            exp_annotations:
              summary: worker keeps running into its budget
              description: It is in a loop, or its budget is too small.

  - interval: 1m
    input_series:
      - series: 'repogate_github_quota_remaining{instance="a",resource="core"}'
        values: 4000+0x9 100+0x50
      - series: 'repogate_github_quota_limit{instance="a",resource="core"}'
        values: 5000+0x60
      - series: 'repogate_github_quota_used_total{instance="a",resource="core",agent="worker"}'
        values: 0+10x20 200+0x40
    alert_rule_test:
      - {alertname: RepogateGitHubQuotaLow, eval_time: 50m, exp_alerts: []}
      - alertname: RepogateGitHubQuotaLow
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, resource: core}
            exp_annotations:
              summary: Under 10% of GitHub's core quota is left
              description: The dashboard shows which agent uses it. A budget caps one agent.

  - interval: 1m
    input_series:
      - series: 'repogate_reloads_total{instance="a",outcome="refused"}'
        values: _x10 1+0x50
    alert_rule_test:
      - {alertname: RepogateReloadRefused, eval_time: 45m, exp_alerts: []}
      - alertname: RepogateReloadRefused
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, outcome: refused}
            exp_annotations:
              summary: a refused a new configuration
              description: The old policy is still in force. repogate check names the fault.

  - interval: 1m
    input_series:
      - series: 'repogate_governor_failures_total{instance="a",job="repogate",exported_job="poll"}'
        values: 0+0x9 1+1x50
    alert_rule_test:
      - {alertname: RepogateGovernorFailing, eval_time: 30m, exp_alerts: []}
      - alertname: RepogateGovernorFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, exported_job: poll}
            exp_annotations:
              summary: The control plane on a keeps failing at poll
              description: The proxy's standard error has the cause.

  - interval: 1m
    input_series:
      - series: 'repogate_planning_epics{instance="a",state="stuck"}'
        values: 0+0x9 1+0x50
      - series: 'repogate_planning_epics{instance="a",state="active"}'
        values: 3+0x60
    alert_rule_test:
      - {alertname: RepogateEpicsNeedAPerson, eval_time: 35m, exp_alerts: []}
      - alertname: RepogateEpicsNeedAPerson
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: info, state: stuck}
            exp_annotations:
              summary: Some epics are stuck
              description: They do not move until a person looks at them.

  - interval: 1m
    input_series:
      - series: 'repogate_planning_waiting_on_pause{instance="a"}'
        values: 0+0x9 1+0x80
    alert_rule_test:
      - {alertname: RepogateArchitectPaused, eval_time: 60m, exp_alerts: []}
      - alertname: RepogateArchitectPaused
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: Epics wait for a paused architect
              description: Resume the architect, or write their plans by hand.

  - interval: 1m
    input_series:
      - series: 'repogate_store_cut_off{instance="a"}'
        values: 0+0x9 1+0x20
    alert_rule_test:
      - {alertname: RepogateCutOff, eval_time: 9m, exp_alerts: []}
      - alertname: RepogateCutOff
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a is cut off from its database
              description: It denies writes, grants and minted credentials until it is back in touch.
