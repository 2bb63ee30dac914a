import type { ReactElement } from 'react';
import { formatDph, formatDuration } from '../../domain/format.js';
import type { ConfigPreview } from '../../domain/views/replies.js';
import { useSettings } from '../data/queries.js';
import { Notice } from '../parts/notice.js';

export const uuidsShed = ({ sheds }: ConfigPreview): string[] => sheds.map(({ uuid }) => uuid);

function labelsByReason(sheds: ConfigPreview['sheds']): Map<string, string[]> {
  const labels = new Map<string, string[]>();
  for (const { why, label } of sheds) labels.set(why, [...(labels.get(why) ?? []), label]);
  return labels;
}

/** What a change of settings does to the machines. It shows nothing when it leaves them alone. */
export function Sheds({ preview }: { preview: ConfigPreview }): ReactElement {
  const { sheds, changes, dph_after, may_change } = preview;
  const inForce = useSettings().data?.scale_down_delay;
  const delay = Number(changes.find(({ key }) => key === 'scale_down_delay')?.to ?? inForce);
  const verb = may_change === undefined ? 'go' : 'are expected to go';
  return (
    <>
      {dph_after !== undefined && (
        <>
          <p>
            {delay > 0 ? `Unless you change it back within ${formatDuration(delay)}, these` : 'These'} {verb}. Without
            them the fleet costs <strong>{formatDph(dph_after)}</strong>.
          </p>
          <ul className="bullets">
            {[...labelsByReason(sheds)].map(([why, labels]) => (
              <li key={why}>
                <strong>{labels.join(', ')}</strong>: {why}
              </li>
            ))}
          </ul>
        </>
      )}
      {may_change && <Notice tone="blue">{may_change}</Notice>}
    </>
  );
}
