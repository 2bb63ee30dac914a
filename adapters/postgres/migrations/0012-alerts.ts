export const alertsMigration = [
  `alter table alerts
    add column ending text,
    add column outcome text,
    add column paged text not null default 'nothing',
    add column page_attempts integer not null default 0,
    add column page_at timestamptz`,
  `update alerts set page_at = at where severity = 'critical' and resolved_at is null`,
  'create index alerts_page_due on alerts (page_at) where page_at is not null',
];
