/** Each market's charges are read, and may fail, by themselves. */
export const marketChargesMigration = [
  ...['charge_days', 'charges'].flatMap((table) => [
    `alter table ${table} add column market text not null default 'vast'`,
    `alter table ${table} alter column market drop default`,
  ]),
  'alter table charge_days drop constraint charge_days_pkey, add primary key (market, day)',
  `update facts set key = 'vast:charges' where key = 'charges'`,
];
