import type { State } from '../instance/lifecycle.js';
import type { Spec } from '../instance/spec.js';
import { describeGpus } from '../market/offer.js';
import type { Machine } from '../market/provider.js';

/** A live machine, and the instance that it is to become. */
export interface Adoptee {
  machine: Machine;
  uuid: string;
  /** Null to hand out a new one. */
  runnerId: number | null;
  state: Exclude<State, 'draining' | 'killed'>;
  /** It was rented by bid. */
  isBid?: boolean;
  spec: Spec;
  benchRate: number | null;
  minRate: number | null;
  /** Null for a machine that has no token, and so may report without one. */
  tokenHash: string | null;
  /** The states that it is known to have reached, in order. */
  history: { state: State; at: string }[];
}

export interface TakeoverLine<S extends State = State> {
  label: string;
  /** `known` has an instance already. `left` is not touched. */
  outcome: 'adopted' | 'known' | 'left';
  state: S | null;
  uuid: string | null;
  gpus: string | null;
  dph: number | null;
  why: string | null;
}

/** What `drover import` or `drover adopt` did, or in a dry run would do. */
export interface Takeover<S extends State = State> {
  dry_run: boolean;
  machines: TakeoverLine<S>[];
  bad_hosts: number;
  host_rates: number;
  /** Why it cannot be done, with the fix. Only a dry run answers with one: any other fails with it. */
  refusal: string | null;
  warnings: string[];
}

/** The market's machines, sorted into those to adopt and the rest. */
export interface Sorting {
  adoptees: Adoptee[];
  left: TakeoverLine[];
}

export function lineFor(machine: Machine, line: Pick<TakeoverLine, 'outcome'> & Partial<TakeoverLine>): TakeoverLine {
  const { name, offer, dph } = machine;
  return { label: name, state: null, uuid: null, gpus: describeGpus(offer), dph, why: null, ...line };
}

export const leftAlone = (machine: Machine, why: string): TakeoverLine => lineFor(machine, { outcome: 'left', why });
