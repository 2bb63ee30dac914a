// How close the estimate of arrivals comes to the real ones, by what counts the completed tasks.
import { counts, playArrivals } from '../test/support/played-arrivals.js';

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

console.table(
  counts.map((count) => {
    const { bias, hourlyError } = playArrivals(count, 7 * 24);
    return { 'completed tasks from': count, "the week's total": percent(bias), 'an hour': percent(hourlyError) };
  }),
);
