import { Button } from '@mantine/core';
import { ArrowDown } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import type { Follow } from './follow.js';

interface FollowBoxProps {
  label: string;
  className: string;
  follow: Follow;
  children: ReactNode;
}

export function FollowBox({ label, className, follow, children }: FollowBoxProps): ReactElement {
  return (
    <div className="follow-box">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard can scroll only what it can reach */}
      <section ref={follow.ref} className={className} aria-label={label} tabIndex={0}>
        {children}
      </section>
      {!follow.isFollowing && (
        <Button className="follow-resume" radius="xl" leftSection={<ArrowDown size={14} />} onClick={follow.resume}>
          Jump to the latest
        </Button>
      )}
    </div>
  );
}
