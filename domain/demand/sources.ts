/** The sources of demand, by their name in `Demand.source`, and the variable that sets each. */
export const sourceVariables = {
  command: 'DEMAND_COMMAND',
  sql: 'DEMAND_SQL',
  prometheus: 'DEMAND_PROMETHEUS_URL',
  url: 'DEMAND_URL',
  curio: 'CURIO_DB_URL',
} as const;

export type SourceKind = keyof typeof sourceVariables;

/** For a message that asks for a source. */
export const anySourceVariable = Object.values(sourceVariables)
  .join(', ')
  .replace(/, (?=\w+$)/, ' or ');
