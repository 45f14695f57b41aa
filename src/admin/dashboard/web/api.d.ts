/** The parts of the admin API's answers that the dashboard reads. `/v1/openapi.json` has them in full. */
declare namespace Api {
  type Role = "viewer" | "reviewer" | "admin";
  type Caller = { name: string; role: Role };
  type Signature = { by: string; at: string; reason?: string };

  type Phase = "queued" | "stuck" | "review" | "approved" | "escalated" | "closed";
  type Tier = "simple" | "medium" | "complex";
  type Classification = { tier: Tier; model: string; matched: string[] };
  type Planning = {
    active: number;
    review: number;
    queued: number;
    stuck: number;
    escalated: number;
    closed: number;
    claims: number;
    architect: string;
    architect_paused: boolean;
    paused: boolean;
    notice: string | null;
  };
  type Epic = {
    id: number;
    repo: string;
    issue: number;
    status: "draft" | "approved" | "closed";
    phase: Phase;
    revision: number;
    notice: string | null;
  };
  type Brief = Epic & { title: string; task_count: number; done_count: number };
  type AgentPage = { agents: Agent[]; next: string | null };
  type EpicPage = { epics: Brief[]; next: string | null };
  type Source = { title: string; author: string; outsider: boolean; labels: string[]; url: string };
  type Issue = Source & { repo: string; issue: number; classification: Classification; epic: Brief | null };
  type IssuePage = { issues: Issue[]; next: string | null };
  type TaskSpec = {
    id: string;
    title: string;
    execution: "agent_suitable" | "human_required";
    depends_on: string[];
    branches: string[];
    tier: Tier | null;
    reasons: string[];
  };
  type Task = TaskSpec & {
    state: "open" | "claimed" | "awaiting_merge" | "done";
    lease: { agent: string; expires_at: string } | null;
    pull_request: number | null;
    finished: Signature | null;
  };
  type Review = Epic & {
    source: Source & { body: string };
    tasks: Task[];
    approved: Signature | null;
    rejected: Signature | null;
    classification: Classification;
    ready: string[];
    gated_writers: string[];
    ungated_writers: string[];
  };
  type Event = {
    id: number;
    kind: string;
    at: string;
    by: string;
    revision?: number;
    task?: string;
    detail?: string;
  };

  type Verdict = "allow" | "deny" | "error";
  type Access = {
    repo?: string;
    action: string;
    ref?: { name: string; new?: string };
    path?: string;
    label?: string;
    secret?: string;
    host?: { name: string; port: number };
    target?: string;
  };
  type Line = {
    id: string;
    time: string;
    agent?: string;
    client?: string;
    method?: string;
    host?: string;
    path?: string;
    operation?: string;
    accesses?: Access[];
    denied_access?: number;
    verdict?: Verdict;
    reason?: string;
    message?: string;
    rule?: string;
    status?: number;
    policy?: string;
    epic?: string;
    task?: string;
    grant?: string;
  };
  type LinePage = { records: Line[]; next: string | null; damage?: string[] };
  type Counts = { total: number; allow: number; deny: number; error: number };
  type Tally = Counts & { key: string };
  type Summary = {
    counts: Counts;
    reasons: Tally[];
    agents: Tally[];
    repos: Tally[];
    step_seconds: number;
    timeline: Tally[];
    damage?: string[];
  };
  type Change = {
    edit: string;
    setting: string;
    value: string;
    starts_from: string | null;
    also: string | null;
  };
  type Explanation = {
    verdict: Verdict;
    reason: string | null;
    steps: { stage: string; passed: boolean; subject: string; detail: string }[];
    mend: { changes: Change[]; obstacle: string | null } | null;
    grantable: boolean;
    caveats: string[];
  };
  type Grant = Signature & {
    id: string;
    denial: string;
    allows: string[];
    once: boolean;
    expires_at: string;
  };
  type Quota = { resource: string; remaining: number; limit: number | null };
  type Pauses = { all: Signature | null; repos: { [repo: string]: Signature } };

  type Rights = {
    mode: string;
    actions: string[];
    repos: string[];
    read_repos: string[];
    branches: string[];
    hosts: string[];
    require_plan: boolean;
    public_reads: boolean;
  };
  type Budget = {
    requests: number | null;
    writes: number | null;
    period_s: number;
    used: { requests: number; writes: number; resets_at: string | null };
  };
  type Agent = {
    name: string;
    is_architect: boolean;
    pause: Signature | null;
    quarantine: Signature | null;
    claims: string[];
    rights: Rights | null;
    grants: Grant[];
    budget: Budget | null;
  };

  type Config = {
    version: string;
    warnings: string[];
    settings: {
      acmm_level: number;
      protected_branches: string[];
      protected_paths: string[];
      protected_labels: string[];
      planning: { architect: string; plan_from_label: boolean; plan_auto_approve: boolean; repos: string[] };
      classifier: { simple_keywords: string[]; complex_signals: string[]; models: Record<Tier, string> };
      governor: {
        poll_interval_s: number;
        kick_interval_s: number;
        lease_s: number;
        lease_cap_s: number;
        review_hold_s: number;
        replan: { enabled: boolean; interval_s: number; stall_threshold_s: number; max_replans: number };
      };
    };
  };
}
