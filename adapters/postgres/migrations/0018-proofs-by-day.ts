export const proofsByDayMigration = [`alter table ledger add column proofs_by_day jsonb not null default '{}'`];
