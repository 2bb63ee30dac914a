import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { missedHeartbeats } from '../../domain/health/symptoms.js';
import { heartbeatSeconds, type InstanceHealth } from '../../domain/health/vitals.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { useClock } from '../data/clock.js';
import { useIsFresh, useSettings } from '../data/queries.js';
import { useUnit } from '../data/unit.js';
import { formatCount, formatGb, unknown } from '../parts/figures.js';
import { Loaded } from '../parts/loaded.js';
import { Meter } from '../parts/meter.js';
import { Facts, Panel } from '../parts/panel.js';
import { Tag, type Tone } from '../parts/tag.js';
import { Ago } from '../parts/time.js';
import { heardAt, useHealth } from './health.js';

const verdictTones: Record<InstanceHealth['verdict'], Tone> = {
  healthy: 'green',
  suspect: 'orange',
  unhealthy: 'red',
  unknown: 'gray',
  ended: 'gray',
};

/** "Healthy" needs a fresh answer and a recent heartbeat. drover itself waits longer before it suspects a silence. */
function useVerdict(
  { state }: InstanceView,
  health: UseQueryResult<InstanceHealth>,
): InstanceHealth['verdict'] | undefined {
  const [settings, isFresh, lastHeard] = [useSettings().data, useIsFresh(health), heardAt(health)];
  const patienceMs = settings ? missedHeartbeats * heartbeatSeconds(settings) * 1000 : 0;
  const isSilent = useClock((nowMs) => lastHeard !== null && nowMs - Date.parse(lastHeard) > patienceMs);
  if (state === 'killed') return 'ended';
  return health.data?.verdict === 'healthy' && (isSilent || !isFresh) ? 'unknown' : health.data?.verdict;
}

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
  const verdict = useVerdict(instance, health);
  const lastHeard = heardAt(health);
  return (
    <Panel title="Health" note={verdict && <Tag tone={verdictTones[verdict]}>{verdict}</Tag>}>
      <Loaded query={health} height={60}>
        {({ findings, vast_status, hardware, download, proofs, prover }) => (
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
                Heartbeat: lastHeard === null ? unknown : <Ago at={lastHeard} />,
                [`${verdict === 'ended' ? 'Last seen on' : 'On'} ${marketTitleOf(instance)}`]: vast_status,
                'Hardware check': hardware?.verdict === 'short' && hardware.detail,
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
