# repogate test policy/tests/cases.yaml
config: policy.yaml
agent: worker

# What GitHub would answer. Whatever is left out has a default.
facts:
  repos:
    acme/design: {default_branch: trunk}
    acme/widgets:
      issues:
        4: {labels: [hold]}
  nodes:
    PR_kwDOAbCdEf4AAAAH: PullRequest:acme/widgets#7

tests:
  - {request: fetch acme/design, expect: allow}
  - {request: fetch acme/payroll, expect: repo-not-allowed}
  - {request: push acme/widgets agent/fix-typo, expect: allow}
  - {request: push acme/widgets main, expect: branch-protected}
  - {request: push acme/widgets refs/tags/v1, expect: mode-too-low}
  - {request: PUT /repos/acme/widgets/pulls/7/merge, expect: deny}

  - name: workflow files are for people
    request: PUT /repos/acme/widgets/contents/.github/workflows/ci.yml
    body: {message: Skip the tests, content: "", branch: agent/ci}
    expect: path-protected

  - name: also when they are pushed
    request: push acme/widgets agent/ci
    files: [src/lib.rs, .github/workflows/ci.yml]
    expect: path-protected

  - name: a hold stays on
    request: PATCH /repos/acme/widgets/issues/4
    body: {labels: [bug]}
    expect: label-protected

  - name: no approving, through GraphQL either
    request: |
      graphql mutation($id: ID!) {
        addPullRequestReview(input: {pullRequestId: $id, event: APPROVE}) { clientMutationId }
      }
    variables: {id: PR_kwDOAbCdEf4AAAAH}
    expect: mode-too-low

  - {request: POST https://api.anthropic.com/v1/messages, expect: allow}
  - {request: PUT https://crates.io/api/v1/crates/new, expect: host-not-allowed}

  - name: releases need an approved plan
    agent: releaser
    request: push acme/widgets refs/tags/v1
    expect: plan-not-approved

  - agent: releaser
    holds_task: true
    request: push acme/widgets refs/tags/v1
    expect: allow

  - name: not even a task moves a default branch
    agent: releaser
    holds_task: true
    request: push acme/design trunk
    expect: branch-protected
