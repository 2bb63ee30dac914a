import { countSince } from '../../adapters/demand/counters.js';
import { type ArrivalRecord, estimatedFigures, followArrivals } from '../../domain/demand/arrivals.js';
import { Random } from '../../sim/model/random.js';

export const counts = ['completed_total', 'completed_last_hour', 'machines', 'the fleet', 'nothing'] as const;

const stepSeconds = 30;
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/**
 * A queue that is read every 30 s. Its tasks come at random, in a daily wave of 60 to 540 an hour, with a batch of 200 about
 * every 7 hours. Its workers do 400 an hour, and tell of each a reading late. Counters restart every 5 hours.
 */
export function playArrivals(count: (typeof counts)[number], hours: number) {
  const random = new Random('arrivals');
  const [arrived, completed]: number[][] = [[], []];
  let [pending, counter, bookmark] = [0, 0, null as unknown];
  let record: ArrivalRecord | null = null;
  const draw = (perHour: number): number => random.poisson((perHour * stepSeconds) / 3600);
  for (let step = 0; step <= (hours * 3600) / stepSeconds; step++) {
    const hour = (step * stepSeconds) / 3600;
    const told = completed.at(-1) ?? 0;
    arrived.push(
      draw(300 + 240 * Math.sin((hour / 12) * Math.PI)) + 200 * Number(random.chance(stepSeconds / 3600 / 7)),
    );
    completed.push(Math.min(pending + arrived[step], draw(400)));
    pending += arrived[step] - completed[step];
    counter = (hour % 5 === 4 ? 0 : counter) + told;
    const figures = {
      pending,
      running: 0,
      ...(count === 'completed_total' && { completed_total: counter }),
      ...(count === 'completed_last_hour' && { completed_last_hour: sum(completed.slice(-3600 / stepSeconds)) }),
      ...(count === 'machines' && { machines: [{ name: 'one', completed: counter }] }),
    };
    const counted = countSince(bookmark, 'played', figures);
    bookmark = counted.bookmark;
    const isCounted = Number(count === 'the fleet');
    const fleet = { machines: 1, counted: isCounted, countedRate: 400 * isCounted, completed: told * isCounted };
    record = followArrivals(record, { ...counted.flow, figures }, fleet, (137 + step * stepSeconds) * 1000);
  }
  const { arrivals } = estimatedFigures(record);
  const inHours = (values: number[], each: number): number[] =>
    Array.from({ length: hours }, (_, at) => sum(values.slice(at * each, (at + 1) * each)));
  const [real, estimated] = [inHours(arrived.slice(1), 3600 / stepSeconds), inHours(arrivals, 12)];
  return {
    /** Of the whole time's total, and of each hour's on average, as a share of the real arrivals. */
    bias: sum(estimated) / sum(real) - 1,
    hourlyError: sum(real.map((tasks, at) => Math.abs(tasks - estimated[at]))) / sum(real),
  };
}
