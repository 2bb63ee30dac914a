import { useElementSize } from '@mantine/hooks';
import { Notifications } from '@mantine/notifications';
import { type ReactElement, useLayoutEffect } from 'react';

/** A strip of its own at the foot of the window, so that it covers nothing. What sticks to the foot stays above it. */
export function Toasts(): ReactElement {
  const { ref, height } = useElementSize();
  useLayoutEffect(() => document.documentElement.style.setProperty('--toasts-height', `${height}px`), [height]);
  return (
    <div className="toasts" ref={ref}>
      <Notifications withinPortal={false} limit={3} transitionDuration={0} />
    </div>
  );
}
