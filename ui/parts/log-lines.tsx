import { type CSSProperties, memo, type ReactElement, useState } from 'react';
import type { LogLine } from '../../domain/views/replies.js';
import { useFollow } from './follow.js';
import { FollowBox } from './follow-box.js';
import { Empty } from './panel.js';
import type { Tone } from './tag.js';
import { formatMoment } from './time.js';

const levelTones = new Map<string, Tone>([
  ['warn', 'orange'],
  ['error', 'red'],
  ['fatal', 'red'],
]);

const widestSource = 12;

const Line = memo(({ ts, src, text }: LogLine) => (
  <div className="log-line">
    <time className="muted">{formatMoment(ts)}</time>{' '}
    <span className="toned" data-tone={levelTones.get(src) ?? 'gray'}>
      {src}
    </span>{' '}
    <span className="prose">{text}</span>
  </div>
));

/** Lines have no ids, and those of one batch share their time. */
function keyed(lines: readonly LogLine[]): [string, LogLine][] {
  const seen = new Map<number, number>();
  return lines.map((line) => {
    const nth = seen.get(line.ts) ?? 0;
    seen.set(line.ts, nth + 1);
    return [`${line.ts}.${nth}`, line];
  });
}

/** The tail of a log. It stands still while it is being read, because a tail also loses lines at its top. */
export function LogLines({ label, lines }: { label: string; lines: readonly LogLine[] }): ReactElement {
  const [visible, setVisible] = useState(lines);
  const follow = useFollow(visible);
  if (follow.isFollowing && visible !== lines) setVisible(lines);
  const sourceWidth = Math.min(widestSource, Math.max(0, ...visible.map(({ src }) => src.length)));
  return (
    <FollowBox label={label} className="log" follow={follow}>
      {visible.length === 0 && <Empty>No lines.</Empty>}
      <div style={{ '--source-width': `${sourceWidth}ch` } as CSSProperties}>
        {keyed(visible).map(([key, line]) => (
          <Line key={key} {...line} />
        ))}
      </div>
    </FollowBox>
  );
}
