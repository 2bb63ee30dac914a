import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatDuration } from '../../domain/format.js';
import { describeSettings, type SettingDescription, type SettingKey } from '../../domain/schemas/settings/index.js';
import { packageRoot } from '../../workers/package-files.js';
import type { Workload } from './workloads.js';

const essentials: SettingKey[] = [
  'target_proofs_hr',
  'max_dph',
  'max_usd_per_day',
  'image',
  'markets',
  'offer_filter',
  'params_command',
  'bench_command',
  'run_command',
];

function entryOf({ key, kind, help, choices, default: value }: SettingDescription, prefix: string): string {
  const shown = kind === 'duration' && typeof value === 'number' ? formatDuration(value) : JSON.stringify(value);
  return `## ${help}${choices ? ` One of: ${choices.join(', ')}.` : ''}\n${prefix}${key}: ${shown}\n`;
}

/** Every setting at its default, from the schema. */
export function fleetFileTemplate(): string {
  const settings = describeSettings();
  const first = essentials.flatMap((key) => settings.filter((setting) => setting.key === key));
  const rest = settings.filter((setting) => !first.includes(setting));
  return [
    '## The settings of a drover fleet. Check them with: drover doctor fleet.yaml',
    '## Send them to a running drover with: drover config apply fleet.yaml',
    '## Nothing is rented until there is a target, a budget and an image.',
    '## For RunPod, put runpod in markets, and change offer_filter: the default finds nothing at its prices.\n',
    ...first.map((setting) => entryOf(setting, '')),
    ...rest.flatMap((setting, index) => [
      ...(setting.group === rest[index - 1]?.group ? [] : [`\n#### ${setting.group}\n`]),
      entryOf(setting, '# '),
    ]),
  ].join('\n');
}

export const exampleFleetFile = ({ example }: Workload): string =>
  readFileSync(join(packageRoot, 'deploy', `fleet.${example}.yaml`), 'utf8');

export const dotEnvTemplate = `## drover's addresses and secrets. Keep this file private, and out of version control.
## Any secret may be NAME_FILE=/path/to/file instead. docs/environment.md lists every variable.

## FILL IN: your key for vast.ai, for runpod.io, or both. While both are empty, "drover up" runs the demo.
## A key alone rents nothing: the setting "markets" in fleet.yaml says where to rent.
VAST_API_KEY=
## RunPod's keys expire after 30 days, unless you tick "Never expire".
RUNPOD_API_KEY=

## FILL IN: where rented machines reach the node API from the internet, such as https://203.0.113.7:1235
DROVER_NODE_URL=
## With these two, one open port is enough. Without them, a proxy or tunnel must lead to 127.0.0.1:1235.
# DROVER_NODE_TLS=self
# DROVER_NODE_LISTEN=:1235

## An OpenAI-compatible LLM. Without one the planner decides alone.
# AGENT_LLM_BASE_URL=https://llm.example.com/v1
# AGENT_LLM_API_KEY=
# AGENT_LLM_MODEL=

## A Slack, Discord or other webhook for alerts.
# ALERT_WEBHOOK_URL=
## A second webhook for critical alerts, which are repeated while they are open.
# ALERT_PAGER_URL=
## Gets a GET while drover does its job. Have its service alert you when the calls stop.
# DEADMAN_URL=

## Secrets for the machines. This one reaches them as PAVAIL_SECRET.
# DROVER_NODE_ENV_PAVAIL_SECRET=
# DROVER_IMAGE_LOGIN="-u USER -p PASSWORD REGISTRY"

## For scaling by demand, one source. This one prints the number of waiting tasks.
# DEMAND_COMMAND=redis-cli llen tasks
## docs/demand.md has the others: DEMAND_SQL, DEMAND_PROMETHEUS_URL and DEMAND_URL.
## For Curio it is the database, which also drains. A rented node can harm a cluster that holds sectors: read docs/curio.md first.
## CURIO_DB_URL=postgres://drover:password@localhost:5433/yugabyte

## The operator API and dashboard. Any address but loopback needs the token.
# DROVER_LISTEN=127.0.0.1:1236
# DROVER_TOKEN=

## Servers of your own. Without them drover runs embedded ones.
# DATABASE_URL=postgres://drover:password@localhost:5432/drover
# TEMPORAL_ADDRESS=localhost:7233
`;
