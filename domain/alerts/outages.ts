/** How long an outage must last. A server that is being restarted is not worth an alert. */
export const outageAfterMs = 30_000;

export const notEnforced =
  'nothing is being enforced: machines bill and nothing watches them. Check with: drover doctor. To destroy them all without it: drover panic';

export const cutOffPrefix = 'down:temporal:';

export interface KnownProcess {
  name: string;
  isWorker: boolean;
  /** It has written to Postgres lately. */
  isHeard: boolean;
  /** As it last said. */
  reachesTemporal: boolean;
}

export interface Outage {
  key: string;
  message: string;
  /** Another outage accounts for it, so it raises no alert. One that is open already stays open. */
  isCovered: boolean;
}

/**
 * The outages that the processes' own words show. Every process judges the same words, so none resolves what another
 * has raised. `reporter` is the process that is reporting an outage of Postgres, if any.
 */
export function findOutages(
  processes: readonly KnownProcess[],
  { hasWorker, reporter }: { hasWorker: boolean; reporter: string | null },
): Outage[] {
  const isShared = !processes.some((each) => each.isHeard && each.reachesTemporal);
  const outages = processes
    .filter((each) => !each.reachesTemporal)
    .map(({ name, isWorker, isHeard }): Outage => {
      const isLastWorker = isWorker && !hasWorker;
      const consequence = isLastWorker
        ? `No other worker is up, so ${notEnforced}`
        : 'Check on its host with: drover doctor';
      return {
        key: cutOffPrefix + name,
        message: `The ${name} cannot reach Temporal, although another process can. ${consequence}`,
        isCovered: isShared || !isHeard,
      };
    });
  const add = (key: string, trouble: string, isCovered: boolean): void =>
    void outages.push({ key, message: `${trouble}, so ${notEnforced}`, isCovered });

  if (isShared) add('down:temporal', 'Temporal is down', false);
  if (!hasWorker) {
    const isCutOff = (each: KnownProcess): boolean => (each.isHeard && !each.reachesTemporal) || each.name === reporter;
    const isCovered = isShared || processes.some((each) => each.isWorker && isCutOff(each));
    add('down:worker', 'Every drover worker is down', isCovered);
  }
  return outages;
}
