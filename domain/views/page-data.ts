// What only the dashboard asks of the operator API.

export const topics = ['instances', 'settings', 'status', 'agent', 'offers', 'samples', 'log'] as const;
export type Topic = (typeof topics)[number];

export interface Changes {
  now: string;
  /** Stands for all the revisions together. Pass it as `after` to wait for the next change. */
  cursor: string;
  /** Opaque. A topic's revision differs once something in it has changed. */
  revisions: Record<Topic, string>;
  /** Set when the caller's token may only look. */
  read_only?: true;
}

/** The longest that a request for changes waits before it answers that there are none. */
export const changeWaitMs = 5000;

/** The fleet's figures at one moment. */
export interface Sample {
  at: string;
  goal_proofs_hr: number;
  running_proofs_hr: number;
  projected_proofs_hr: number;
  /** The rate at which tasks arrive. Null when demand is unknown. */
  demand_proofs_hr: number | null;
  dph: number;
  max_dph: number;
}

export type MarkKind = 'launch' | 'kill' | 'setting';

/** The events of one kind within one step of a chart. `text` describes the first. */
export interface Mark {
  at: string;
  kind: MarkKind;
  count: number;
  text: string;
}

export interface Series {
  from: string;
  to: string;
  /** Samples further apart than this have a time between them in which drover did not watch. */
  gap_s: number;
  samples: Sample[];
  marks: Mark[];
}

/** What the market last showed of a rented machine, beyond its offer. Null for what it did not say. */
export interface MachineReadings {
  gpu_load_percent: number | null;
  gpu_celsius: number | null;
  gpu_bandwidth_gb_s: number | null;
  driver: string | null;
  cuda: number | null;
  cpu_load_percent: number | null;
  ram_used_gb: number | null;
  disk_gb: number | null;
  inet_up_mbps: number | null;
  address: string | null;
  message: string | null;
}
