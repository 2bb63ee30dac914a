import type { ReactElement } from 'react';
import type { Tone } from './tag.js';

export interface MeterPart {
  name: string;
  value: number;
  tone: Tone;
  faint?: boolean;
}

/** A bar that repeats figures given in words beside it, so screen readers skip it. A tick marks a passed `limit`. */
export function Meter({ parts, limit = 0 }: { parts: MeterPart[]; limit?: number }): ReactElement {
  const total = parts.reduce((sum, part) => sum + part.value, 0);
  const percentOf = (value: number): string => `${(100 * value) / (Math.max(total, limit) || 1)}%`;
  return (
    <div className="meter" aria-hidden>
      {parts.map(({ name, value, tone, faint }) => (
        <span key={name} title={name} data-tone={tone} style={{ width: percentOf(value), opacity: faint ? 0.35 : 1 }} />
      ))}
      {limit > 0 && total > limit && <i style={{ left: percentOf(limit) }} />}
    </div>
  );
}
