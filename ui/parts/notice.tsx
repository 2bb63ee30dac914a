import { Group } from '@mantine/core';
import { Info, type LucideIcon, TriangleAlert } from 'lucide-react';
import { Children, type ReactElement, type ReactNode } from 'react';
import { Message } from './message.js';
import type { Tone } from './tag.js';

interface NoticeProps {
  tone: Tone;
  icon?: LucideIcon;
  title?: string;
  controls?: ReactNode;
  /** Screen readers say it at once. */
  urgent?: boolean;
  /** Bare text is shown as a `Message`. Text that is wholly somebody else's belongs in an element. */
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
          {Children.map(children, (child) => (typeof child === 'string' ? <Message text={child} /> : child))}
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
