export const workMigration = [
  'alter table instances add column symptom jsonb, add column unproven boolean not null default false',
  `alter table vitals
    add column crashed_at timestamptz,
    add column counted_by text,
    add column completed_at timestamptz,
    add column attempts jsonb,
    add column own_counts jsonb,
    add column own_counts_booked jsonb,
    add column tasks_due double precision not null default 0,
    add column trusted_rate double precision`,
  `update vitals set counted_by = 'queue' where prover_address is not null`,
];
