import type { DemandSource } from '../adapters/demand/index.js';
import { isOwnVariable } from './variable-names.js';
import { invalidVariable, type Variables } from './variables.js';

/** Where both are set, Curio is the source. */
export interface DemandEnvironment {
  curioDbUrl: string | null;
  demand: DemandSource | null;
}

const http = ['http', 'https'];
const postgres = ['postgres', 'postgresql'];

export function demandEnvironmentOf(variables: Variables): DemandEnvironment {
  const curioDbUrl = variables.url('CURIO_DB_URL', postgres, 'postgres://reader:password@localhost:5433/yugabyte');
  const sources = {
    DEMAND_URL: urlOf(variables),
    DEMAND_COMMAND: commandOf(variables),
    DEMAND_SQL: sqlOf(variables),
    DEMAND_PROMETHEUS_URL: prometheusOf(variables),
  };
  const named = Object.entries({ CURIO_DB_URL: curioDbUrl, ...sources }).flatMap(([name, set]) => (set ? name : []));
  // 0.1.0 started with that pair, and an upgrade must not leave its machines unwatched.
  if (named.length > 1 && named.join() !== 'CURIO_DB_URL,DEMAND_URL')
    throw invalidVariable(`${named.join(' and ')} are set, but demand has one source. Keep one of them.`);
  return { curioDbUrl, demand: Object.values(sources).find(Boolean) ?? null };
}

function urlOf(variables: Variables): DemandSource | null {
  const url = variables.url('DEMAND_URL', http, 'https://queue.example.com/demand');
  return url === null ? null : { kind: 'url', url };
}

function commandOf(variables: Variables): DemandSource | null {
  const command = variables.secret('DEMAND_COMMAND');
  if (command === null) return null;
  const env = Object.fromEntries(variables.entries().filter(([name]) => !isOwnVariable(name)));
  return { kind: 'command', command, cwd: variables.cwd, env };
}

function sqlOf(variables: Variables): DemandSource | null {
  const url = variables.url('DEMAND_SQL_URL', postgres, 'postgres://reader:password@localhost:5432/app');
  const query = variables.secret('DEMAND_SQL');
  if (url !== null && query !== null) return { kind: 'sql', url, query };
  return refuseHalf({ DEMAND_SQL_URL: url, DEMAND_SQL: query });
}

function prometheusOf(variables: Variables): DemandSource | null {
  const url = variables.url('DEMAND_PROMETHEUS_URL', http, 'http://localhost:9090');
  const pending = variables.text('DEMAND_PROMETHEUS_PENDING');
  const running = variables.text('DEMAND_PROMETHEUS_RUNNING');
  const completed = variables.text('DEMAND_PROMETHEUS_COMPLETED');
  if (url !== null && pending !== null) return { kind: 'prometheus', url, pending, running, completed };
  return refuseHalf(
    { DEMAND_PROMETHEUS_URL: url, DEMAND_PROMETHEUS_PENDING: pending },
    { DEMAND_PROMETHEUS_RUNNING: running, DEMAND_PROMETHEUS_COMPLETED: completed },
  );
}

/** For a source that lacks a required variable: null if it has none at all. */
function refuseHalf(required: Record<string, string | null>, optional: Record<string, string | null> = {}): null {
  const [set] = Object.entries({ ...required, ...optional }).find(([, value]) => value !== null) ?? [];
  if (set === undefined) return null;
  const lacking = Object.keys(required).filter((name) => required[name] === null);
  throw invalidVariable(`${set} is set, so ${lacking.join(' and ')} must be set too. See docs/demand.md.`);
}
