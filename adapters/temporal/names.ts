export interface TemporalNames {
  fleet: string;
  taskQueue: string;
  agent: string;
  monitor: string;
  outageClaim: string;
  instance(uuid: string): string;
  rollout(id: string): string;
}

/** Any fleet but `default` prefixes its names, so that fleets can share a namespace. */
export function temporalNames(fleet: string): TemporalNames {
  const prefix = fleet === 'default' ? '' : `${fleet}-`;
  return {
    fleet,
    taskQueue: `${prefix}drover`,
    agent: `${prefix}fleet-agent`,
    monitor: `${prefix}monitor`,
    outageClaim: `${prefix}postgres-outage`,
    instance: (uuid) => `${prefix}instance-${uuid}`,
    rollout: (id) => `${prefix}rollout-${id}`,
  };
}
