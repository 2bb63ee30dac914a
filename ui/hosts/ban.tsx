import type { ReactElement } from 'react';
import { isHeld } from '../../domain/instance/instance.js';
import { hostKeyOf } from '../../domain/views/market-words.js';
import type { BanReceipt, InstanceView } from '../../domain/views/replies.js';
import { nowMs } from '../data/clock.js';
import { type Result, resultsFor } from '../data/outcome.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { Loaded } from '../parts/loaded.js';

type Host = number | string;

function fateOf(instance: InstanceView): string {
  if (isHeld(instance, nowMs())) return 'stays until its hold ends';
  return ['running', 'draining'].includes(instance.state) ? 'is drained and destroyed' : 'is destroyed at once';
}

function Consequence({ hosts }: { hosts: readonly Host[] }): ReactElement {
  const live = useLive(['instances', 'on banned hosts'], ['instances'], () =>
    client.instances({ live: true, limit: 10_000 }),
  );
  const isThere = ({ offer, state }: InstanceView): boolean =>
    state !== 'killed' && hosts.some((host) => String(host) === String(hostKeyOf(offer)));
  return (
    <>
      <p>Nothing is rented there until you lift the ban.</p>
      {hosts.length > 0 && (
        <Loaded query={live} height={20}>
          {(instances) =>
            instances.some(isThere) ? (
              <ul className="bullets">
                {instances.filter(isThere).map((instance) => (
                  <li key={instance.uuid}>
                    <strong>{instance.label}</strong> {fateOf(instance)}.
                  </li>
                ))}
              </ul>
            ) : (
              <p>The fleet has no machine there now.</p>
            )
          }
        </Loaded>
      )}
    </>
  );
}

function resultOf(host: Host, { was_banned, machines = [] }: BanReceipt, reason: string | undefined): Result {
  const fates = machines.map(
    ({ label, state, held }) =>
      `${label} ${held ? 'stays until its hold ends' : state === 'killed' ? 'is being destroyed' : 'is draining'}.`,
  );
  const lead = was_banned
    ? `Host ${host} was banned already${reason ? ', and now has your reason' : ''}.`
    : `Banned host ${host}.`;
  return { kind: was_banned && !reason ? 'unchanged' : 'done', text: [lead, ...fates].join(' ') };
}

const idField = {
  name: 'id',
  label: 'Host',
  description: 'Its machine id, or the id of an offer that names no host.',
  required: true,
};

/** With no host given, it asks for one. */
export function askToBan(given: readonly Host[]): void {
  const hostsIn = (id: string | undefined): readonly Host[] => (id === undefined ? given : [id]);
  confirm({
    title: `Ban ${given.length > 1 ? `${given.length} hosts` : given.length === 1 ? `host ${given[0]}` : 'a host'}?`,
    consequence: ({ id }) => <Consequence hosts={hostsIn(id)} />,
    fields: [...(given.length === 0 ? [idField] : []), { name: 'reason', label: 'Reason' }],
    verb: 'Ban',
    destructive: true,
    act({ id, reason }) {
      const ban = async (host: Host): Promise<Result> => resultOf(host, await client.ban(host, reason), reason);
      const [only, another] = hostsIn(id);
      return only !== undefined && another === undefined ? ban(only) : resultsFor(given, (host) => `Host ${host}`, ban);
    },
  });
}
