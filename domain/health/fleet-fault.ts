/** Machines that are judged together: those that could show a symptom, and those of them that do. */
export interface Group<T> {
  failing: readonly T[];
  size: number;
  /** A smaller group shows nothing. By default 3. */
  leastSize?: number;
}

/**
 * The one judgment of a fault of the whole fleet, whatever the symptom: most of a group fail at once.
 * That points at drover's side, the image or the market, and not at the hosts. Answers with the first such group.
 */
export function findFleetFault<T>(...groups: Group<T>[]): Group<T> | null {
  return groups.find(({ failing, size, leastSize = 3 }) => size >= leastSize && failing.length * 2 > size) ?? null;
}
