import type { ReactNode } from 'react';
import type { InstanceView } from '../../domain/views/replies.js';
import { formatPace, shown } from '../parts/figures.js';
import { useLiveInstances, waitsToTakeOver } from './live.js';
import { useIsHeld } from './state.js';

export const rateOf = (instance: InstanceView): number | null =>
  instance.observed_rate ?? instance.trusted_rate ?? instance.bench_rate;

/** A held machine outlives a benchmark below its pass mark, and stays in its stage. */
export const hasFailedBenchmark = ({ kill_cause, state, bench_rate }: InstanceView): boolean =>
  kill_cause === 'bench_failed' || (state === 'params_done' && bench_rate !== null);

const notCounted = (figure: string): ReactNode => <span className="muted">{figure}, not counted</span>;

/** Apart, so that only a replacement follows the whole fleet. */
function ReplacementRate({ instance, figure }: { instance: InstanceView; figure: string }): ReactNode {
  return waitsToTakeOver(instance, useLiveInstances().data ?? []) ? notCounted(figure) : figure;
}

/** Only the rates that make up the capacity are in the full colour. */
export function Rate({ instance, unit }: { instance: InstanceView; unit?: string }): ReactNode {
  const rate = rateOf(instance);
  const isHeld = useIsHeld(instance);
  const figure = [shown(rate, formatPace), unit].filter(Boolean).join(' ');
  if (hasFailedBenchmark(instance)) {
    return (
      <span className="toned" data-tone="red" title="Its benchmark failed">
        {rate === null ? 'failed' : `${figure}, failed`}
      </span>
    );
  }
  if (instance.state !== 'running') return <span className="muted">{figure}</span>;
  if (isHeld) return notCounted(figure);
  return instance.replaces == null ? figure : <ReplacementRate instance={instance} figure={figure} />;
}
