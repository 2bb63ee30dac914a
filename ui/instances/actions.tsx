import { ActionIcon, Button, Menu } from '@mantine/core';
import { Ellipsis } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { describeRental } from '../../domain/agent/notification.js';
import { formatDph } from '../../domain/format.js';
import { diskDphOf, isBid, isHeld, reservedDph } from '../../domain/instance/instance.js';
import { isLeaving, isStopped } from '../../domain/instance/lifecycle.js';
import { isStock } from '../../domain/market/offer.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { nowMs } from '../data/clock.js';
import { client } from '../data/session.js';
import { currentUnit } from '../data/unit.js';
import { askToBan } from '../hosts/ban.js';
import { confirm } from '../parts/confirm.js';
import { copyText } from '../parts/copy-button.js';

const reasonField = { name: 'reason', label: 'Reason', description: 'For the timeline and the agent. Optional.' };
const refill = 'If that leaves less than the goal, the agent will rent another.';

function askToDrain(instance: InstanceView): void {
  confirm({
    title: `Drain ${instance.label}?`,
    consequence: `This ${describeRental(instance)} takes no new work, and is destroyed when its ${currentUnit().many} are done or drain_timeout passes. ${refill}`,
    fields: [reasonField],
    verb: 'Drain',
    act: ({ reason }) =>
      client.kill(instance.uuid, { drain: true, reason }).then(() => `${instance.label} is draining.`),
  });
}

function askToKill(instance: InstanceView): void {
  confirm({
    title: `Kill ${instance.label}?`,
    consequence: `This ${describeRental(instance)} is destroyed at once, with its disk and any ${currentUnit().many} in progress. ${refill}`,
    fields: [reasonField],
    verb: 'Kill',
    destructive: true,
    act: ({ reason }) => client.kill(instance.uuid, { reason }).then(() => `${instance.label} is killed.`),
  });
}

function askToPark(instance: InstanceView): void {
  const { uuid, label } = instance;
  confirm({
    title: `Park ${label}?`,
    consequence: `This ${describeRental(instance)} finishes its ${currentUnit().many} and stops. Its disk then costs ${formatDph(diskDphOf(instance))} until it is unparked or park_timeout passes. Somebody else may take its GPUs. If that leaves less than the goal, the agent will unpark it or rent another.`,
    fields: [reasonField],
    verb: 'Park',
    act: ({ reason }) => client.park(uuid, reason).then(() => `${label} is draining, to be parked.`),
  });
}

function askToUnpark({ uuid, label, offer }: InstanceView): void {
  confirm({
    title: `Unpark ${label}?`,
    consequence: `It costs ${formatDph(offer.dph)} again, within the limits, and works in minutes. If its GPUs are taken, it stays parked.`,
    verb: 'Unpark',
    act: () => client.unpark(uuid).then(() => `${label} is asked to start.`),
  });
}

function askToHold(instance: InstanceView): void {
  const { uuid, label } = instance;
  confirm({
    title: `Hold ${label}?`,
    consequence: `It is kept for debugging: only you or a spending limit can end it. Its ${formatDph(reservedDph(instance))} counts toward the budget, but it no longer counts as capacity. ${refill}`,
    fields: [{ name: 'duration', label: 'For', initial: '4h', required: true }],
    verb: 'Hold',
    act: ({ duration = '' }) => client.hold(uuid, duration).then(() => `${label} is held.`),
  });
}

function askToRelease({ uuid, label }: InstanceView): void {
  confirm({
    title: `Release ${label}?`,
    consequence: 'It counts as capacity again, and timeouts, health checks and the agent may end it.',
    verb: 'Release',
    act: () => client.release(uuid).then(() => `${label} is released.`),
  });
}

function askToReplace({ uuid, label }: InstanceView): void {
  confirm({
    title: `Replace ${label}?`,
    consequence:
      'A new machine is rented with the present image and commands, within the budget. You pay for both until the new one is running, and then this one drains.',
    verb: 'Replace',
    act: () => client.replace({ instance: uuid }).then(() => `Replacing ${label}.`),
  });
}

interface Action {
  name: string;
  ask: (instance: InstanceView) => void;
  destructive?: boolean;
}

function actionsOn(instance: InstanceView): Action[] {
  const isStaying = !isLeaving(instance.state);
  const hold = isHeld(instance, nowMs()) ? { name: 'Release', ask: askToRelease } : { name: 'Hold', ask: askToHold };
  return [
    instance.state === 'running' && { name: 'Drain', ask: askToDrain },
    instance.state === 'running' && !isBid(instance) && !isStock(instance.offer) && { name: 'Park', ask: askToPark },
    instance.state === 'parked' && { name: 'Unpark', ask: askToUnpark },
    isStaying && hold,
    isStaying && !isStopped(instance.state) && { name: 'Replace', ask: askToReplace },
    { name: 'Ban host', ask: () => askToBan([instance.offer.machine_id]) },
    instance.state !== 'killed' && { name: 'Kill', ask: askToKill, destructive: true },
  ].filter((action) => action !== false);
}

export function ActionButtons({ instance }: { instance: InstanceView }): ReactNode {
  return actionsOn(instance).map(({ name, ask, destructive }) => (
    <Button key={name} c={destructive ? 'var(--red)' : undefined} onClick={() => ask(instance)}>
      {name}
    </Button>
  ));
}

export function ActionMenu({ instance }: { instance: InstanceView }): ReactElement {
  const { label, ssh_command } = instance;
  return (
    <Menu position="bottom-end" shadow="md" width={180} withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <ActionIcon aria-label={`Actions on ${label}`}>
          <Ellipsis size={16} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>
        {ssh_command && <Menu.Item onClick={() => copyText(ssh_command)}>Copy SSH command</Menu.Item>}
        {actionsOn(instance).map(({ name, ask, destructive }) => (
          <Menu.Item key={name} c={destructive ? 'var(--red)' : undefined} onClick={() => ask(instance)}>
            {name}…
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
