import { closest, distance } from 'fastest-levenshtein';

/** Each of these may be given as `NAME_FILE` instead. */
const secretNames = [
  'VAST_API_KEY',
  'RUNPOD_API_KEY',
  'AGENT_LLM_API_KEY',
  'DROVER_TOKEN',
  'DROVER_IMAGE_LOGIN',
  'TEMPORAL_API_KEY',
  'DATABASE_URL',
  'CURIO_DB_URL',
  'DEMAND_URL',
  'DEMAND_COMMAND',
  'DEMAND_SQL_URL',
  'DEMAND_SQL',
  'DEMAND_PROMETHEUS_URL',
  'ALERT_WEBHOOK_URL',
  'ALERT_PAGER_URL',
  'DEADMAN_URL',
];

export const variableNames = [
  ...secretNames,
  'VAST_URL',
  'VAST_PACING',
  'RUNPOD_URL',
  'RUNPOD_PACING',
  'VAST_MANAGER_URL',
  'AGENT_LLM_BASE_URL',
  'AGENT_LLM_MODEL',
  'AGENT_LOG_FILE',
  'DEMAND_PROMETHEUS_PENDING',
  'DEMAND_PROMETHEUS_RUNNING',
  'DEMAND_PROMETHEUS_COMPLETED',
  'DROVER_FLEET',
  'DROVER_DATA_DIR',
  'DROVER_LISTEN',
  'DROVER_USER_HEADER',
  'DROVER_NODE_LISTEN',
  'DROVER_NODE_URL',
  'DROVER_NODE_TLS',
  'DROVER_NODE_AUTH',
  'DROVER_TEMPORAL_PORT',
  'DROVER_TEMPORAL_UI_PORT',
  'DROVER_TEMPORAL_UI_URL',
  'DROVER_TEMPORAL_CLI',
  'TEMPORAL_ADDRESS',
  'TEMPORAL_NAMESPACE',
];

const known = [...variableNames, ...secretNames.map((name) => `${name}_FILE`)];

export const isOwnVariable = (name: string): boolean => known.includes(name) || /^(DROVER|TEMPORAL)_/.test(name);

/** A warning for each name within two letters of one of drover's. It may be another program's, so it is no error. */
export function misspeltNames(names: string[]): string[] {
  return names.flatMap((name) => {
    const meant = closest(name.toUpperCase(), known);
    const isSlip = !known.includes(name) && !names.includes(meant) && distance(name.toUpperCase(), meant) <= 2;
    return isSlip ? [`.env sets ${name}, which drover does not read. Did you mean ${meant}?`] : [];
  });
}
