import type { ReactElement } from 'react';
import { useClock } from '../data/clock.js';

const timeOfDay = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' } as const;
const clockFormat = new Intl.DateTimeFormat(undefined, timeOfDay);
const dateFormat = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', ...timeOfDay });

/** In the reader's time zone, and with the date unless that is today. */
export function formatMoment(at: string | number): string {
  const date = new Date(at);
  if (Number.isNaN(date.getTime())) return '–';
  return (date.toDateString() === new Date().toDateString() ? clockFormat : dateFormat).format(date);
}

/** As a person would say it: `40 s`, `4 min`, `2 h 5 min`, `3 d`. */
export function formatSpan(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const minutes = Math.round(seconds / 60);
  if (seconds < 100) return `${seconds} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 600 && minutes % 60 > 0) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)} h` : `${Math.round(minutes / 1440)} d`;
}

function Ticking({ at, say }: { at: string; say: (aheadMs: number) => string }): ReactElement {
  return (
    <time dateTime={at} title={formatMoment(at)}>
      {useClock((nowMs) => say(Date.parse(at) - nowMs))}
    </time>
  );
}

export function Ago({ at }: { at: string }): ReactElement {
  return <Ticking at={at} say={(aheadMs) => `${formatSpan(-aheadMs)} ago`} />;
}

export function Since({ at }: { at: string }): ReactElement {
  return <Ticking at={at} say={(aheadMs) => formatSpan(-aheadMs)} />;
}

export function In({ at }: { at: string }): ReactElement {
  return <Ticking at={at} say={(aheadMs) => (aheadMs > 0 ? `in ${formatSpan(aheadMs)}` : 'now')} />;
}

export function Moment({ at }: { at: string }): ReactElement {
  return (
    <time className="muted" dateTime={at} title={at}>
      {formatMoment(at)}
    </time>
  );
}
