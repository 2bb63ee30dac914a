import type { Instance } from '../instance/instance.js';
import type { Prover } from './workload.js';

export interface Matchable extends Pick<Instance, 'uuid' | 'label'> {
  /** The address or name that the operator gave. */
  chosen: string | null;
  /** The address that it had before. A queue forgets the name of a prover that has stopped. */
  remembered: string | null;
}

/** `problem` completes the sentence "It cannot be matched: …". */
export type Match = { address: string } | { address: null; problem: string };

type Named = Pick<Prover, 'address' | 'name'>;

function groupBy<T>(items: readonly T[], keysOf: (item: T) => (string | null)[]): (key: string | null) => T[] {
  const groups = new Map<string | null, T[]>();
  for (const item of items) {
    for (const key of keysOf(item)) if (key !== null) groups.set(key, [...(groups.get(key) ?? []), item]);
  }
  return (key) => groups.get(key) ?? [];
}

function matchAmong(candidates: readonly Named[], { label, chosen, remembered }: Matchable): Match {
  const [address, another] = new Set(candidates.map((prover) => prover.address));
  if (another !== undefined) {
    return { address: null, problem: `both ${address} and ${another} are named ${chosen ?? label}` };
  }
  const known = address ?? remembered;
  return known === null ? { address: null, problem: `no node is named ${chosen ?? label}` } : { address: known };
}

/**
 * Finds each instance's prover, by uuid. Instances that share an address match nothing: the queue takes them for one
 * node, so its counts belong to neither, and cordoning one would stop both.
 */
export function matchProvers(instances: readonly Matchable[], provers: readonly Named[]): Map<string, Match> {
  const knownAs = groupBy(provers, ({ address, name }) => [address, name]);
  const found = instances.map((instance) => {
    const names = instance.chosen === null ? [instance.label, instance.uuid] : [instance.chosen];
    return { instance, match: matchAmong(names.flatMap(knownAs), instance) };
  });
  const sharing = groupBy(found, ({ match }) => [match.address]);
  return new Map(
    found.map(({ instance, match }) => {
      const twin = sharing(match.address).find((other) => other.instance !== instance);
      const problem = `it shares the address ${match.address} with ${twin?.instance.label}`;
      return [instance.uuid, twin === undefined ? match : { address: null, problem }];
    }),
  );
}
