import type { ReactElement, ReactNode } from 'react';
import type { Tone } from './tag.js';

interface StatProps {
  name: string;
  value: string;
  unit?: ReactNode;
  /** Set when the figure needs attention. */
  tone?: Tone | undefined;
  children?: ReactNode;
}

export function Stat({ name, value, unit, tone, children }: StatProps): ReactElement {
  return (
    <section className="card stat" aria-label={name}>
      <h2>{name}</h2>
      <p className="stat-figure">
        <strong className={tone && 'toned'} data-tone={tone}>
          {value}
        </strong>{' '}
        {unit}
      </p>
      {children}
    </section>
  );
}
