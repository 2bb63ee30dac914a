import type { Sample, Series } from '../../domain/views/page-data.js';

export interface Point {
  seconds: number;
  /** Null where drover did not watch, which leaves a gap in the lines. */
  sample: Sample | null;
}

const secondsOf = (at: string): number => Date.parse(at) / 1000;

/** The samples, with a point at each mark for the pointer to find and one at the end. A sample holds until the next. */
export function pointsOf({ samples, marks, gap_s, to }: Series): Point[] {
  const sampled = new Map(samples.map((sample) => [secondsOf(sample.at), sample]));
  const starts = [...sampled.keys()];
  const lapses = starts.filter((start, index) => (starts[index + 1] ?? secondsOf(to)) - start > gap_s);
  const moments = new Set([
    ...starts,
    ...lapses.map((start) => start + gap_s),
    ...marks.map((mark) => secondsOf(mark.at)),
    secondsOf(to),
  ]);

  let held: Sample | null = null;
  return [...moments]
    .sort((a, b) => a - b)
    .map((seconds) => {
      held = sampled.get(seconds) ?? held;
      return { seconds, sample: held !== null && seconds < secondsOf(held.at) + gap_s ? held : null };
    });
}
