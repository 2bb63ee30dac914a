export const interruptionsMigration = [
  `alter table instances
    add column bid_dph double precision,
    add column interruptions jsonb not null default '[]',
    add column parking boolean not null default false,
    add column unpark_refused_at timestamptz,
    add column power_order text,
    add column power_order_at timestamptz,
    add column resume_to text,
    add column stage_used_ms double precision not null default 0`,
  'alter table vitals add column own_cordon text',
  `alter table ledger
    add column lever text,
    add column saving_dph double precision not null default 0,
    add column saving_usd double precision not null default 0`,
];
