import type { ReactElement, ReactNode } from 'react';

export type Tone = 'gray' | 'green' | 'yellow' | 'red' | 'blue' | 'orange' | 'purple';

export function Tag({ tone, title, children }: { tone: Tone; title?: string; children: ReactNode }): ReactElement {
  return (
    <span className="tag" data-tone={tone} title={title}>
      {children}
    </span>
  );
}

export function Dot({ tone }: { tone: Tone }): ReactElement {
  return <span className="dot" data-tone={tone} />;
}
