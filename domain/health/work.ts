/** Proofs completed during a stretch of time in which work was waiting. Idle time says nothing about a machine. */
export interface WorkSample {
  seconds: number;
  completed: number;
}

const samplesPerWindow = 24;

/** Adds to the newest sample, or starts another, and forgets what lies before the window. Oldest first. */
export function addWork(samples: readonly WorkSample[], added: WorkSample, windowSeconds: number): WorkSample[] {
  const last = samples.at(-1);
  const all =
    last === undefined || last.seconds >= windowSeconds / samplesPerWindow
      ? [...samples, added]
      : [
          ...samples.slice(0, -1),
          { seconds: last.seconds + added.seconds, completed: last.completed + added.completed },
        ];
  return newest(all, windowSeconds) ?? all;
}

/** Proofs an hour over the last `seconds` with work waiting. Null until there have been that many. */
export function rateOver(samples: readonly WorkSample[], seconds: number): number | null {
  const covering = newest(samples, seconds);
  if (covering === null) return null;
  const sum = (of: keyof WorkSample): number => covering.reduce((total, sample) => total + sample[of], 0);
  return (sum('completed') * 3600) / sum('seconds');
}

function newest(samples: readonly WorkSample[], seconds: number): WorkSample[] | null {
  let covered = 0;
  const start = samples.findLastIndex((sample) => {
    covered += sample.seconds;
    return covered >= seconds;
  });
  return start < 0 ? null : samples.slice(start);
}
