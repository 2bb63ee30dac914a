export const teamMigration = [
  `create table audit (
    id bigint generated always as identity primary key,
    at timestamptz not null,
    "by" text not null,
    via text not null,
    "user" text,
    action text not null,
    target text not null,
    instance uuid,
    reason text,
    changes json,
    key text unique
  )`,
  'create index audit_config on audit (id) where changes is not null',
  `create table tokens (
    name text primary key,
    hash text not null unique,
    read_only boolean not null,
    created_at timestamptz not null
  )`,
  'create unique index tokens_name on tokens (lower(name))',
];
