import type { Instance } from './instance.js';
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

function findAddress({ uuid, label, chosen, remembered }: Matchable, provers: readonly Named[]): Match {
  const found = provers.filter(({ address, name }) =>
    chosen === null ? name === label || name === uuid : address === chosen || name === chosen,
  );
  const [address, another] = new Set(found.map((prover) => prover.address));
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
  const found = instances.map((instance) => ({ instance, match: findAddress(instance, provers) }));
  return new Map(
    found.map(({ instance, match }) => {
      const twin = found.find(
        (other) => other.instance !== instance && match.address !== null && other.match.address === match.address,
      );
      const problem = `it shares the address ${match.address} with ${twin?.instance.label}`;
      return [instance.uuid, twin === undefined ? match : { address: null, problem }];
    }),
  );
}
