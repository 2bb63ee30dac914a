export const countersMigration = [
  'create table counters (name text, kind text, value double precision not null, primary key (name, kind))',
];
