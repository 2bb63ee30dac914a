import type { HostRules } from '../market/hosting.js';
import type { MarketState } from './market-state.js';
import { commandOf, environmentOf, holdsGpus, offerOf, type Rental } from './rental.js';

function canPull({ privateImages, records }: MarketState, { image, registry }: Rental): boolean {
  const needed = privateImages.get(image);
  const given = records.registries.find(({ id }) => id === registry);
  return !needed || (given?.username === needed.username && given.password === needed.password);
}

export const hostRules = (books: MarketState): HostRules<Rental> => ({
  books,
  isUp: holdsGpus,
  pull(rental) {
    if (rental.status === 'PROVISIONING') books.amend(rental, { status: 'STARTING' });
    return canPull(books, rental) ? null : `cannot pull ${rental.image}: unauthorized`;
  },
  describe: (rental) => ({
    label: `R.${rental.id}`,
    // Each pod lands on another host, so two of one type fare differently.
    offer: offerOf(rental, books.records.rentals.indexOf(rental) + 1),
    attempt: 0,
  }),
  launchOf: (rental) => ({ command: commandOf(rental, []), env: environmentOf(rental), isPod: true }),
  booted: (rental) => books.amend(rental, { status: 'RUNNING' }),
  advanced: (rental, machine) => books.amend(rental, { machine }),
});
