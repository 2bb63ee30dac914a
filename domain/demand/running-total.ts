/** A total over time, as `[epoch seconds, total]`, oldest first. It grows evenly between two points. */
export type RunningTotal = [number, number][];

export function totalAt(points: RunningTotal, seconds: number): number {
  let [low, high] = [0, points.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((points[middle]?.[0] ?? 0) <= seconds) low = middle;
    else high = middle;
  }
  const [[from, first], [to, last]] = [points[low] ?? [0, 0], points[high] ?? [0, 0]];
  if (seconds >= to) return last;
  return seconds <= from ? first : first + ((last - first) * (seconds - from)) / (to - from);
}

/** Adds what was gained since the last point. It keeps a point for each `stepSeconds` of the last `keptSeconds`. */
export function addToTotal(
  points: RunningTotal,
  seconds: number,
  gained: number,
  { stepSeconds, keptSeconds }: { stepSeconds: number; keptSeconds: number },
): RunningTotal {
  const total = Math.round(((points.at(-1)?.[1] ?? 0) + gained) * 100) / 100;
  const stepStart = Math.floor(seconds / stepSeconds) * stepSeconds;
  const kept = points.filter(
    ([at], index) =>
      (index === 0 ? at < seconds : at < stepStart) && (points[index + 1]?.[0] ?? seconds) > seconds - keptSeconds,
  );
  return [...kept, [seconds, total]];
}
