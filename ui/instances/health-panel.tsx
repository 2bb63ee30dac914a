import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import type { InstanceHealth } from '../../domain/health/vitals.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { useUnit } from '../data/unit.js';
import { formatCount, formatGb, shown } from '../parts/figures.js';
import { Loaded } from '../parts/loaded.js';
import { Meter } from '../parts/meter.js';
import { Facts, Panel } from '../parts/panel.js';
import { Tag, type Tone } from '../parts/tag.js';
import { formatSpan } from '../parts/time.js';

const verdictTones: Record<InstanceHealth['verdict'], Tone> = {
  healthy: 'green',
  suspect: 'orange',
  unhealthy: 'red',
  unknown: 'gray',
  ended: 'gray',
};

export const useHealth = (uuid: string): UseQueryResult<InstanceHealth> =>
  useLive(['health', uuid], ['instances'], () => client.health(uuid), { everyMs: 1500 });

function Download({
  download: { gb, of_gb, mbps },
}: {
  download: NonNullable<InstanceHealth['download']>;
}): ReactElement {
  return (
    <>
      {formatCount(gb)} of {formatGb(of_gb)}
      {mbps !== null && ` at ${formatCount(mbps)} Mbit/s`}
      <Meter limit={of_gb} parts={[{ name: 'Downloaded', value: gb, tone: 'blue' }]} />
    </>
  );
}

export function HealthPanel({ instance }: { instance: InstanceView }): ReactElement {
  const health = useHealth(instance.uuid);
  const { Many } = useUnit();
  const verdict = health.data?.verdict;
  return (
    <Panel title="Health" note={verdict && <Tag tone={verdictTones[verdict]}>{verdict}</Tag>}>
      <Loaded query={health} height={60}>
        {({ findings, heartbeat_age_s, vast_status, download, proofs, prover }) => (
          <>
            {findings.length > 0 && (
              <ul className="bullets prose">
                {findings.map((finding) => (
                  <li key={finding}>{finding}</li>
                ))}
              </ul>
            )}
            <Facts
              facts={{
                Heartbeat: shown(heartbeat_age_s, (seconds) => `${formatSpan(seconds * 1000)} ago`),
                [`${verdict === 'ended' ? 'Last seen on' : 'On'} ${marketTitleOf(instance)}`]: vast_status,
                Download: download && <Download download={download} />,
                [Many]: proofs && `${formatCount(proofs.completed)} completed, ${formatCount(proofs.failed)} failed`,
                'Known as': prover,
              }}
            />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
