import type { CSSProperties, ReactElement, ReactNode } from 'react';
import type { Tone } from './tag.js';

interface StatProps {
  name: string;
  value: string;
  unit?: ReactNode;
  /** Set when the figure needs attention. */
  tone?: Tone | undefined;
  children?: ReactNode;
}

/** The narrowest card has room for a price of this many characters at the full size. */
const fullSizeLength = 10;

const fitted = (value: string): CSSProperties => ({ zoom: Math.min(1, fullSizeLength / value.length) });

export function Stat({ name, value, unit, tone, children }: StatProps): ReactElement {
  return (
    <section className="card stat" aria-label={name}>
      <h2>{name}</h2>
      <p className="stat-figure">
        <strong className={tone && 'toned'} data-tone={tone} style={value.includes('$') ? fitted(value) : undefined}>
          {value}
        </strong>{' '}
        {unit}
      </p>
      {children}
    </section>
  );
}

/** A line of a card that needs attention. */
export function Warning({ title, children }: { title?: string | undefined; children: ReactNode }): ReactElement {
  return (
    <p className="toned" data-tone="orange" title={title}>
      {children}
    </p>
  );
}
