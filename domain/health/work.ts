export interface TaskCounts {
  completed: number;
  failed: number;
}

/** What a counter has gained. A drop is a restart from 0. */
export const growth = (now = 0, before = 0): number => Math.round(now >= before ? now - before : now);

/** A machine's latest attempts, the older ones fading as new ones come. */
export interface Attempts extends TaskCounts {
  /** Since when most of them have failed. */
  failing_since: string | null;
  last_failed_at: string | null;
}

const attemptsKept = 20;
/** One bad task that is retried a few times is not the machine's fault. */
const fewestFailures = 5;

export function addAttempts(before: Attempts | null, added: TaskCounts, at: string): Attempts | null {
  const count = added.completed + added.failed;
  if (count === 0) return before;
  const weight =
    before === null ? 0 : Math.min(1, Math.max(0, attemptsKept - count) / (before.completed + before.failed));
  const completed = added.completed + weight * (before?.completed ?? 0);
  const failed = added.failed + weight * (before?.failed ?? 0);
  return {
    completed,
    failed,
    failing_since: failed >= fewestFailures && failed > completed ? (before?.failing_since ?? at) : null,
    last_failed_at: added.failed > 0 ? at : (before?.last_failed_at ?? null),
  };
}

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
