export const processesMigration = [
  `create table processes (
    name text primary key,
    roles text[] not null,
    seen_at timestamptz not null,
    reaches_temporal boolean not null
  )`,
];
