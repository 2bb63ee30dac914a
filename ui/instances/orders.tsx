import { describeRental } from '../../domain/agent/notification.js';
import { formatDph } from '../../domain/format.js';
import { diskDphOf, isBid, reservedDph } from '../../domain/instance/instance.js';
import { isLeaving, isStopped } from '../../domain/instance/lifecycle.js';
import { isStock } from '../../domain/market/offer.js';
import { readDuration } from '../../domain/quantities.js';
import { holdTime } from '../../domain/schemas/requests.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { nowMs } from '../data/clock.js';
import { client } from '../data/session.js';
import { currentUnit } from '../data/unit.js';
import { durationField, EndsAt } from '../parts/duration-field.js';
import { formatMoment } from '../parts/time.js';
import { describeStage, type Order } from './order.js';
import { isHeldNow } from './state.js';

const reasonField = { name: 'reason', label: 'Reason', description: 'For the timeline and the agent. Optional.' };
const refill =
  'If that leaves less than the goal, the agent makes up for it, as far as autonomy, pauses and limits allow.';

const drain: Order = {
  name: 'Drain',
  appliesTo: ({ state }) => state === 'running',
  ask: (instance) => ({
    title: `Drain ${instance.label}?`,
    consequence: `This ${describeRental(instance)} takes no new work, and is destroyed when its ${currentUnit().many} are done or drain_timeout passes. ${refill}`,
    fields: [reasonField],
    act: ({ reason }, { uuid, label }) =>
      client.kill(uuid, { drain: true, reason }).then(() => `${label} is draining.`),
  }),
};

const kill: Order = {
  name: 'Kill',
  destructive: true,
  appliesTo: ({ state }) => state !== 'killed',
  ask: (instance) => ({
    title: `Kill ${instance.label}?`,
    consequence: `This ${describeRental(instance)} is destroyed at once, with its disk and any ${currentUnit().many} in progress. ${refill}`,
    fields: [reasonField],
    async act({ reason }, { uuid, label }) {
      await client.kill(uuid, { reason });
      return `${label} is killed. It bills until ${marketTitleOf(instance)} confirms that it is gone.`;
    },
  }),
};

const park: Order = {
  name: 'Park',
  isInUse: ({ max_parked }) => max_parked > 0,
  appliesTo: (each) => each.state === 'running' && !isBid(each) && !isStock(each.offer) && !isHeldNow(each),
  ask: (instance) => ({
    title: `Park ${instance.label}?`,
    consequence: `This ${describeRental(instance)} finishes its ${currentUnit().many} and stops. Its disk then costs ${formatDph(diskDphOf(instance))} until it is unparked or park_timeout passes. Somebody else may take its GPUs. ${refill}`,
    fields: [reasonField],
    act: ({ reason }, { uuid }) => client.park(uuid, reason).then(describeStage),
  }),
};

const unpark: Order = {
  name: 'Unpark',
  appliesTo: ({ state }) => state === 'parked',
  ask: ({ label, offer }) => ({
    title: `Unpark ${label}?`,
    consequence: `It costs ${formatDph(offer.dph)} again, within the limits, and works in minutes. If its GPUs are taken, it stays parked.`,
    async act(_, now) {
      const price = formatDph(now.offer.dph);
      if (now.offer.dph > offer.dph && price !== formatDph(offer.dph))
        return {
          kind: 'failed',
          text: `${label} would now cost ${price}, not ${formatDph(offer.dph)}. It stays parked.`,
        };
      await client.unpark(now.uuid);
      return `${label} is asked to start. If its GPUs are taken, it is parked again.`;
    },
  }),
};

const heldUntil = ({ label, held_until }: InstanceView): string =>
  `${label} is held until ${formatMoment(held_until ?? '')}.`;

const hold: Order = {
  name: 'Hold',
  appliesTo: (instance) => !isLeaving(instance.state) && !isHeldNow(instance),
  ask: (instance) => ({
    title: `Hold ${instance.label}?`,
    consequence: ({ duration }) => (
      <>
        <p>
          It is kept for debugging: only you or a spending limit can end it. Its {formatDph(reservedDph(instance))}{' '}
          counts toward the budget, but it no longer counts as capacity. {refill}
        </p>
        <EndsAt typed={duration} schema={holdTime} />
      </>
    ),
    fields: [durationField({ name: 'duration', label: 'For', initial: '4h', required: true }, holdTime)],
    act: ({ duration = '' }, { uuid }) => client.hold(uuid, duration).then(heldUntil),
  }),
};

const extendHold: Order = {
  name: 'Extend hold',
  appliesTo: isHeldNow,
  ask: (instance) => ({
    title: `Extend the hold on ${instance.label}?`,
    consequence: ({ duration }) => (
      <>
        <p>
          {heldUntil(instance)} Its {formatDph(reservedDph(instance))} goes on counting toward the budget.
        </p>
        <EndsAt typed={duration} schema={holdTime} fromMs={Date.parse(instance.held_until ?? '')} />
      </>
    ),
    fields: [durationField({ name: 'duration', label: 'By', initial: '4h', required: true }, holdTime)],
    act({ duration = '' }, { uuid, held_until }) {
      const leftSeconds = (Date.parse(held_until ?? '') - nowMs()) / 1000;
      return client.hold(uuid, Math.round(leftSeconds + (readDuration(duration) ?? 0))).then(heldUntil);
    },
  }),
};

const release: Order = {
  name: 'Release',
  appliesTo: isHeldNow,
  ask: ({ label }) => ({
    title: `Release ${label}?`,
    consequence:
      'On a banned host, or past a timeout, it goes at once. Otherwise it counts as capacity again while it runs, and health checks and the agent may end it.',
    act: (_, { uuid }) => client.release(uuid).then((after) => `The hold is over. ${describeStage(after)}`),
  }),
};

const replace: Order = {
  name: 'Replace',
  appliesTo: (each) => !isLeaving(each.state) && !isStopped(each.state) && !isHeldNow(each),
  ask: ({ label }) => ({
    title: `Replace ${label}?`,
    consequence:
      'A new machine is rented with the present image and commands, within the budget. You pay for both until the new one has proved itself, and then this one drains.',
    act: (_, { uuid }) => client.replace({ instance: uuid }).then(() => `A replacement for ${label} is being chosen.`),
  }),
};

export const orders = [drain, park, unpark, hold, extendHold, release, replace, kill];
