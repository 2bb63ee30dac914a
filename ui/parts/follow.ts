import { type RefObject, useEffect, useLayoutEffect, useRef, useState } from 'react';

export interface Follow {
  ref: RefObject<HTMLElement | null>;
  /** False while the reader has scrolled up or has selected something in the box. */
  isFollowing: boolean;
  resume: () => void;
}

const slackPx = 24;

function isReading(box: HTMLElement): boolean {
  const selection = getSelection();
  const isSelecting = selection !== null && !selection.isCollapsed && box.contains(selection.anchorNode);
  return isSelecting || box.scrollHeight - box.scrollTop - box.clientHeight > slackPx;
}

/** Keeps a scrolling box at its end as `content` changes, unless that would disturb the reader. */
export function useFollow(content: unknown): Follow {
  const ref = useRef<HTMLElement>(null);
  const [isFollowing, setFollowing] = useState(true);

  useEffect(() => {
    const box = ref.current;
    if (box === null) return;
    const listening = new AbortController();
    const look = (): void => setFollowing(!isReading(box));
    let lastTop = 0;
    // The browser also scrolls down by itself when content above grows, which is no sign of a reader.
    const lookIfMeant = (): void => {
      if (box.scrollTop < lastTop || !isReading(box)) look();
      lastTop = box.scrollTop;
    };
    box.addEventListener('scroll', lookIfMeant, { signal: listening.signal });
    box.addEventListener('toggle', look, { signal: listening.signal, capture: true });
    document.addEventListener('selectionchange', look, { signal: listening.signal });
    return () => listening.abort();
  }, []);

  useLayoutEffect(() => {
    const box = ref.current;
    if (box === null || !isFollowing || content === undefined) return;
    const toEnd = (): void => box.scrollTo({ top: box.scrollHeight });
    toEnd();
    let height = box.clientHeight;
    const resizing = new ResizeObserver(() => {
      if (box.clientHeight !== height) toEnd();
      height = box.clientHeight;
    });
    resizing.observe(box);
    return () => resizing.disconnect();
  }, [content, isFollowing]);

  function resume(): void {
    if (ref.current?.contains(getSelection()?.anchorNode ?? null)) getSelection()?.removeAllRanges();
    setFollowing(true);
  }

  return { ref, isFollowing, resume };
}
