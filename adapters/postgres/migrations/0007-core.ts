/** A quote inside a JSON string is escaped, so this finds only keys. It keeps their order, which prompts depend on. */
const renameKey = (table: string, column: string, from: string, to: string): string =>
  `update ${table} set ${column} = replace(${column}::text, '"${from}":', '"${to}":')::json`;

/** All that was stored so far is Vast's. */
const neutralIdentities = [
  `alter table fleet add column accounts jsonb not null default '{}'`,
  `update fleet set accounts = jsonb_build_object('vast', jsonb_build_object('origin', vast_origin, 'id', vast_account))
    where vast_origin is not null`,
  'alter table fleet drop column vast_origin, drop column vast_account',

  'alter table instances add column market text, add column market_id text, add column label text',
  `update instances set market = 'vast', market_id = vast_id, label = coalesce('C.' || vast_id, uuid::text),
    offer = offer || '{"market":"vast"}'`,
  `alter table instances drop column vast_id, alter column market set not null, alter column label set not null,
    alter column claimed_vast_id type text, add unique (market, market_id)`,
  'alter table instances rename column claimed_vast_id to claimed_market_id',

  'alter table ledger add column market text, add column label text, add column host text',
  `update ledger set market = 'vast', label = 'C.' || vast_id, host = 'vast:' || machine_id`,
  `alter table ledger drop column vast_id, drop column machine_id,
    alter column market set not null, alter column label set not null, alter column host set not null`,
  'create index ledger_label on ledger (label)',

  `alter table charges alter column vast_id type text using 'C.' || vast_id`,
  'alter table charges rename column vast_id to label',
  ...['bad_hosts', 'host_rates'].flatMap((table) => [
    `alter table ${table} alter column machine_id type text using 'vast:' || machine_id`,
    `alter table ${table} rename column machine_id to host`,
  ]),
  'alter table refused_offers alter column offer_id type text',
  `update searches set key = 'vast ' || key, offers = coalesce(
    (select jsonb_agg(jsonb_set(each, '{offer,market}', '"vast"') order by place)
      from jsonb_array_elements(offers) with ordinality as listed (each, place)), '[]')`,
  `update pacing set endpoint = 'vast ' || endpoint`,
  // The next listing finds those machines again.
  `delete from facts where key = 'unknown_machine'`,
  `update facts set key = 'vast:' || key
    where key in ('listing', 'credit', 'search_quota')`,
];

export const coreMigration = [
  ...neutralIdentities,
  'alter table instances add column agreed_price jsonb',
  'alter table agent_approvals add column capacity json',
  // It used to be set on machines that then recovered.
  'update instances set blameless = false where killed_at is null',
  'alter table instances rename column woken_revision to acknowledged_revision',
  'alter table instances add column unacknowledged_since timestamptz',
  'alter table instances alter column unacknowledged_since set default now()',
  // A worker wakes these workflows, which then continue as new on today's code.
  'update instances set revision = revision + 1, unacknowledged_since = now() where destroyed_at is null',
  renameKey('agent_state', 'state', 'squeeze', 'promptLimits'),
  renameKey('agent_state', 'state', 'deeds', 'actionLines'),
  renameKey('agent_state', 'state', 'deedCount', 'actionCount'),
  renameKey('agent_state', 'memory', 'deeds', 'actionLines'),
];
