import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import type { DroverClient } from '../../api/client.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { marketTitle } from '../../domain/market/markets.js';
import { describeGpus, formatPrice, type OfferId } from '../../domain/market/offer.js';
import { releasedMarket } from '../../domain/views/released.js';
import type { InstanceView, MarketDeployRequest } from '../../domain/views/replies.js';
import { assignments, duration, marketId, price, wholeNumber } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, distanceTo, type JsonOption, print } from '../client/output.js';

interface LaunchOptions extends JsonOption {
  machine?: number;
  maxPrice?: number;
  bid?: number;
  hold?: number;
  image?: string;
  env?: string[];
  wait: number;
}

function requestOf(
  offerId: OfferId | undefined,
  { machine, maxPrice, bid, hold, image, env }: LaunchOptions,
): MarketDeployRequest {
  if (offerId === undefined && machine === undefined) {
    throw new DroverError(
      'invalid',
      'Name an offer from "drover offers" before any option, or a host with --machine: drover launch 41819343 --hold',
    );
  }
  return {
    ...(offerId !== undefined && { offer_id: offerId }),
    ...(machine !== undefined && { machine_id: machine }),
    ...(maxPrice !== undefined && { max_price_dph: maxPrice }),
    ...(bid !== undefined && { bid_dph: bid }),
    ...(hold !== undefined && { hold }),
    ...(image !== undefined && { image }),
    ...(env !== undefined && { env: assignments(env, 'RUST_LOG=debug') }),
  };
}

/** A market names the SSH address some seconds after the rental. */
async function awaitAddress(drover: DroverClient, uuid: string, seconds: number): Promise<InstanceView> {
  const giveUpAtMs = Date.now() + seconds * 1000;
  for (;;) {
    const instance = await drover.instance(uuid).catch((error: Error) => {
      throw new Error(`The launch was accepted as ${uuid}, so do not repeat it. ${error.message}`);
    });
    if (instance.ssh_command !== null || instance.state === 'killed' || Date.now() >= giveUpAtMs) return instance;
    await sleep(500);
  }
}

function describeLaunch({ label, offer, bid_dph, market_id, held_until, ssh_command }: InstanceView): string {
  const title = marketTitle(offer.market ?? releasedMarket);
  const place = offer.machine_id === null ? title : `host ${offer.machine_id}`;
  const rental = oneLine(`${describeGpus(offer)} on ${place}, ${formatPrice(bid_dph ?? offer.dph, bid_dph != null)}`);
  return [
    market_id === null
      ? `Launching ${label}: ${rental}. ${title} has not answered yet.`
      : `Launched ${label}: ${rental}.`,
    ...(held_until ? [`It is held for ${distanceTo(held_until)}. End it with: drover kill ${label}`] : []),
    ssh_command === null ? `Its SSH command will be in: drover instances ${label}` : oneLine(ssh_command),
  ].join('\n');
}

async function launch(offerId: OfferId | undefined, options: LaunchOptions): Promise<void> {
  const request = requestOf(offerId, options);
  const drover = connect();
  const deployed = await drover.deploy(request);
  const instance = await awaitAddress(drover, deployed.uuid, options.wait);
  if (instance.state === 'killed') {
    throw new DroverError('refused', `${instance.label} ended at once: ${oneLine(instance.kill_reason ?? '')}`);
  }
  const reply = {
    ...deployed,
    instance_id: instance.vast_id,
    label: instance.label,
    ssh_command: instance.ssh_command,
  };
  print(options, reply, () => describeLaunch(instance));
}

export function register(program: Command): void {
  clientCommand(program, 'launch', 'rent an offer, within the limits, and print its SSH command')
    .argument('[offer]', 'an id from "drover offers"', marketId)
    .option('--machine <id>', "rent this Vast host's cheapest offer instead", wholeNumber)
    .option('--max-price <dollars>', 'refuse if it now costs more than this an hour', price)
    .option('--bid <dollars>', 'rent it as an interruptible bid at this price an hour, disk included', price)
    .addOption(new Option('--hold [duration]', 'keep it for debugging').preset('4h').argParser(duration))
    .option('--image <image>', 'in place of the setting')
    .option('--env <KEY=VALUE...>', 'variables on top of the setting')
    .addOption(
      new Option('--wait <duration>', 'how long to wait for its SSH address').default(30, '30s').argParser(duration),
    )
    .action(launch);
}
