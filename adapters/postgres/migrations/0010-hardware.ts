export const hardwareMigration = [
  'alter table vitals add column hardware jsonb, add column gpus jsonb, add column gpu_loss jsonb',
];
