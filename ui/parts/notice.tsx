import { Group } from '@mantine/core';
import { Info, type LucideIcon, TriangleAlert } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import type { Tone } from './tag.js';

interface NoticeProps {
  tone: Tone;
  icon?: LucideIcon;
  title?: string;
  controls?: ReactNode;
  /** Screen readers say it at once. */
  urgent?: boolean;
  children: ReactNode;
}

export function Notice({ tone, icon, title, controls, urgent, children }: NoticeProps): ReactElement {
  const Icon = icon ?? (tone === 'blue' || tone === 'gray' ? Info : TriangleAlert);
  return (
    <div className="notice" data-tone={tone} role={urgent ? 'alert' : undefined}>
      <div className="notice-text">
        <Icon size={16} className="toned" />
        <div className="prose">
          {title && <strong>{title} </strong>}
          {children}
        </div>
      </div>
      {controls && <Group gap="xs">{controls}</Group>}
    </div>
  );
}

export function Failure({ error }: { error: Error | null }): ReactNode {
  return (
    error && (
      <Notice tone="red" urgent>
        {error.message}
      </Notice>
    )
  );
}
