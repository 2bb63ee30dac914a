/** Vast's own figures, by UTC day. Like the ledger they are kept for good. */
export const chargesMigration = [
  'create table charge_days (day text primary key, read_at timestamptz not null)',
  `create table charges (
    day text not null,
    vast_id bigint not null,
    usd double precision not null,
    primary key (day, vast_id)
  )`,
  'create index ledger_vast_id on ledger (vast_id)',
];
