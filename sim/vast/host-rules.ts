import { paramsGb } from '../machines/machine.js';
import type { HostRules } from '../market/hosting.js';
import type { MarketState } from './market-state.js';
import { offerOf } from './model-offers.js';
import type { Rental } from './rental.js';

const downStatuses = ['exited', 'stopped', 'offline', 'unknown', 'frozen'];

export const hostRules = (books: MarketState): HostRules<Rental> => ({
  books,
  isUp: ({ status }) => status.intended === 'running' && !downStatuses.includes(status.actual ?? ''),
  pull(rental) {
    if (rental.status.actual === null) books.setStatus(rental, { actual: 'loading', message: 'Pulling the image' });
    return null;
  },
  describe: ({ id, offer }) => ({
    label: `C.${id}`,
    offer: offerOf(offer),
    attempt: books.records.rentals.filter((each) => each.offer.machine_id === offer.machine_id && each.id < id).length,
  }),
  launchOf: ({ id, onstart, env, apiKey }) => ({
    command: onstart ?? '',
    env: { ...env, VAST_CONTAINERLABEL: `C.${id}`, CONTAINER_ID: String(id), CONTAINER_API_KEY: apiKey },
    isPod: false,
  }),
  booted: (rental) => books.setStatus(rental, { actual: 'running', message: `success, running ${rental.image}` }),
  advanced(rental, machine) {
    const fetched = machine.state === 'params_done' ? [{ atMs: Date.now(), gb: paramsGb }] : [];
    const downloadingSinceMs = machine.state === 'registered' ? (rental.downloadingSinceMs ?? Date.now()) : undefined;
    books.amend(rental, { machine, downloadingSinceMs, downloads: [...rental.downloads, ...fetched] });
  },
});
