export const healthMigration = [
  `create table vitals (
    uuid uuid primary key references instances on delete cascade,
    heartbeat_at timestamptz,
    crashing_since timestamptz,
    download jsonb,
    prover_address text,
    prover_choice text,
    match_problem text,
    proofs_completed bigint not null default 0,
    proofs_failed bigint not null default 0,
    work_waiting_since timestamptz,
    work jsonb not null default '[]',
    cordoned_at timestamptz
  )`,
  `create table worker_statuses (
    uuid uuid primary key references instances on delete cascade,
    at timestamptz not null,
    status text not null
  )`,
  'create table log_heads (uuid uuid primary key references instances on delete cascade, last_seq bigint not null)',
  `create table log_lines (
    uuid uuid not null references log_heads on delete cascade,
    seq bigint not null,
    at timestamptz not null,
    src text not null,
    text text not null,
    primary key (uuid, seq)
  )`,
];
