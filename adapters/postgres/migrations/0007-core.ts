/** A quote inside a JSON string is escaped, so this finds only keys. It keeps their order, which prompts depend on. */
const renameKey = (table: string, column: string, from: string, to: string): string =>
  `update ${table} set ${column} = replace(${column}::text, '"${from}":', '"${to}":')::json`;

export const coreMigration = [
  'alter table instances rename column woken_revision to acknowledged_revision',
  'alter table instances add column unacknowledged_since timestamptz',
  'alter table instances alter column unacknowledged_since set default now()',
  // The monitor wakes these workflows, which then continue as new on today's code.
  'update instances set revision = revision + 1, unacknowledged_since = now() where destroyed_at is null',
  renameKey('agent_state', 'state', 'squeeze', 'promptLimits'),
  renameKey('agent_state', 'state', 'deeds', 'actionLines'),
  renameKey('agent_state', 'state', 'deedCount', 'actionCount'),
  renameKey('agent_state', 'memory', 'deeds', 'actionLines'),
];
