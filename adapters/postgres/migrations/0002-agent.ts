// Whatever returns to a prompt is json, not jsonb, which would reorder keys and so spoil the LLM server's cache.
export const agentMigration = [
  `create table agent_state (
    one boolean primary key default true check (one),
    state json,
    memory json
  )`,
  'insert into agent_state default values',
  `create table agent_runs (
    run bigint primary key,
    key text not null unique,
    started_at timestamptz not null,
    ended_at timestamptz,
    trigger text not null,
    path text,
    status text not null,
    summary text not null default '',
    error text,
    actions json not null default '[]',
    notifications_consumed integer not null default 0,
    llm_calls integer not null default 0,
    prompt_tokens bigint not null default 0,
    completion_tokens bigint not null default 0,
    work json
  )`,
  'create unique index agent_runs_open on agent_runs ((true)) where ended_at is null',
  'create index agent_runs_started on agent_runs (started_at)',
  `create table agent_steps (
    id bigint generated always as identity primary key,
    run bigint not null references agent_runs on delete cascade,
    key text not null,
    at timestamptz not null,
    message json,
    turn json,
    action json,
    unique (run, key)
  )`,
  `create table agent_notes (
    id bigint generated always as identity primary key,
    at timestamptz not null,
    text text not null,
    author text not null,
    run bigint,
    expires_at timestamptz
  )`,
  `create table agent_approvals (
    id bigint generated always as identity primary key,
    run bigint not null,
    target text not null,
    request json not null,
    description text not null,
    reason text not null,
    state text not null,
    asked_at timestamptz not null,
    expires_at timestamptz not null,
    decided_at timestamptz,
    outcome text
  )`,
  `create unique index agent_approvals_waiting on agent_approvals (target) where state = 'waiting'`,
];
