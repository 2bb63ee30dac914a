import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { bootstrapScript } from '../../domain/instance/bootstrap.js';
import { isUuid, marketLabel } from '../../domain/market/label.js';
import { hostId, hostName, type OfferId } from '../../domain/market/offer.js';
import { type Provider, ProviderError, type RentOrder } from '../../domain/market/provider.js';
import { defaultSettings } from '../../domain/schemas/settings/index.js';
import { releasedMarket } from '../../domain/views/released.js';
import { hashNodeToken } from '../../operations/instance/node-token.js';
import { relay } from './relay.js';
import { scriptedServer } from './scripted-server.js';

export type Mishap =
  | 'a create that works, and whose reply is lost'
  | 'a create that works, and is answered with 502'
  | 'a create that does nothing, and is answered with 502'
  | 'a create that is throttled'
  | 'a create without credit'
  | 'a listing that breaks off'
  | 'a look-up that is answered with 502'
  | 'a destroy that fails';

/** A simulated market, and what the contract needs to steer it and to see the truth. */
export interface SimulatedMarket {
  url: string;
  /** The only key that it accepts. */
  key: string;
  /** One for each of the prices that it was started with. */
  offerIds: OfferId[];
  /** The ids of the machines that exist, oldest first. */
  machineIds(): string[];
  /** The creates that reached it, whatever came of them. */
  creates(): number;
  setPrice(offerId: OfferId, dph: number): void;
  withdraw(offerId: OfferId): void;
  setCondition(id: string, condition: 'up' | 'down'): void;
  /** The variables that the market itself gives a machine. */
  machineEnv(id: string): Record<string, string>;
  /** From now on the key may do all but destroy. */
  forbidDestroys(): void;
  /** Spoils the next call of that kind. */
  cause(mishap: Mishap): void;
}

export interface ProviderUnderTest {
  /** The adapter, without pacing. */
  connect(url: string, key: string): Provider;
  /** A market for the current test. Its offers pass the default `offer_filter`, and cost this with the default disk. */
  start(prices: number[]): Promise<SimulatedMarket>;
}

const query = { filter: defaultSettings.offer_filter, diskGb: defaultSettings.disk_gb };
const cheapQuery = { ...query, filter: 'dph<=0.6' };
const nodeToken = 'drn_Zk81wQ7pLm3xVv92rT0aa';
const registryPassword = 'hunt3r-9f2c41d7';
const image = 'registry.example/prover:1';
const yes = async () => true;
/** More than a page of a listing, or one call of `destroyMany`, is likely to hold. */
const many = Array(70).fill(0.5);

const orderOf = (offerId: OfferId): RentOrder => ({
  offerId,
  needs: { cpu_ram_gb: 256, cpu_cores: 32, filter: query.filter },
  label: marketLabel({ fleet: 'default', installation: 'a1b2c3d4', uuid: randomUUID() }),
  image,
  imageLogin: `-u me -p ${registryPassword} registry.example`,
  diskGb: query.diskGb,
  env: { DROVER_NODE_TOKEN: nodeToken },
  onstart: 'true',
});

const failureOf = (call: Promise<unknown>) =>
  call.then(
    () => expect.unreachable('The call worked.'),
    (error) => error,
  );

/** What drover's rules rely on, whatever the market. Call it in a `describe` for each adapter. */
export function providerContract({ connect, start }: ProviderUnderTest): void {
  async function open(prices = [0.5, 0.5]) {
    const market = await start(prices);
    const provider = connect(market.url, market.key);
    async function rent(offerId: OfferId) {
      const order = orderOf(offerId);
      const outcome = await provider.rent(order, yes);
      expect(outcome).toEqual({ kind: 'rented', id: market.machineIds().at(-1) });
      return { id: outcome.id, label: order.label };
    }
    async function rentAll() {
      const machines = [];
      for (const offerId of market.offerIds) machines.push(await rent(offerId));
      return machines;
    }
    return { market, provider, offerId: market.offerIds[0], rent, rentAll };
  }

  describe('offers', () => {
    it('are those that pass the filter, cheapest first, and name their market', async () => {
      const { market, provider } = await open([0.55, 0.8, 0.3]);
      const [middle, , cheapest] = market.offerIds;
      expect((await provider.search(cheapQuery)).offers.map(({ offer }) => offer)).toMatchObject([
        { market: provider.name, offer_id: cheapest, dph: 0.3 },
        { market: provider.name, offer_id: middle, dph: 0.55 },
      ]);
      expect((await provider.search(query)).offers).toHaveLength(3);
    });

    it('survive being stored as JSON, under ids that the market owns', async () => {
      const { provider } = await open();
      const { offers: found } = await provider.search(query);
      expect(JSON.parse(JSON.stringify(found))).toStrictEqual(found);
      expect(found.map(({ offer }) => provider.ownsOffer(offer.offer_id))).toEqual([true, true]);
      expect(provider.ownsOffer('elsewhere:1')).toBe(false);
      const form = provider.name === releasedMarket ? '^\\d+$' : `^${provider.name}:.`;
      expect(String(found[0].offer.offer_id)).toMatch(new RegExp(form));
    });

    it("are quoted at today's price, with whether they still pass the filter", async () => {
      const { market, provider, offerId } = await open([0.44]);
      const [found] = (await provider.search(cheapQuery)).offers;
      expect(await provider.quote(offerId, cheapQuery)).toEqual({ ...found, passesFilter: true });
      market.setPrice(offerId, 4.03);
      expect(await provider.quote(offerId, cheapQuery)).toMatchObject({ offer: { dph: 4.03 }, passesFilter: false });
    });

    it('are not quoted once withdrawn, or for a disk that they do not have', async () => {
      const { market, provider, offerId } = await open();
      expect(await provider.quote(offerId, { ...query, diskGb: 100_000 })).toBeNull();
      market.withdraw(offerId);
      expect(await provider.quote(offerId, query)).toBeNull();
    });

    it('are explained by the term that excludes them all', async () => {
      const { provider } = await open([0.8, 0.9]);
      expect((await provider.search(cheapQuery)).offers).toEqual([]);
      expect(await provider.whyNoOffers(cheapQuery)).toContain('dph<=0.6');
    });

    it('pass the terms that the market says it cannot judge, and fail the others', async () => {
      const { provider } = await open();
      for (const term of ['dph<=0.001', 'cpu_ram>=100000', 'inet_down>100000', 'cuda_vers>=99']) {
        const { offers: found } = await provider.search({ ...query, filter: term });
        expect(provider.unjudgedTerms(term)).toEqual(found.length > 0 ? [term] : []);
      }
      expect(provider.unjudgedTerms('')).toEqual([]);
    });

    it('are not searched with a filter that cannot be read', async () => {
      const { provider } = await open();
      expect(provider.filterProblem(query.filter)).toBeNull();
      expect(provider.filterProblem('colour=red')).toContain('colour');
      const error = await failureOf(provider.search({ ...query, filter: 'colour=red' }));
      expect(error).toMatchObject({ name: 'ProviderError', kind: 'rejected' });
      expect(await provider.searchAllowance()).toMatchObject({ problem: null });
    });
  });

  describe('renting', () => {
    it('makes one machine, with the label, image, token and price of the order', async () => {
      const { market, provider, offerId, rent } = await open([0.44]);
      const { id, label } = await rent(offerId);
      const ordered = { label, image, nodeTokenHash: hashNodeToken(nodeToken) };
      const machine = { id, ...ordered, dph: 0.44, offer: { market: provider.name } };
      expect([await provider.lookUp(id), await provider.list()]).toMatchObject([machine, [machine]]);
      expect(market.creates()).toBe(1);
    });

    it('sends nothing that has gone stale since it was permitted', async () => {
      const { market, provider, offerId } = await open();
      const outcome = await provider.rent({ ...orderOf(offerId), isStale: () => true }, yes);
      expect([outcome.kind, market.creates()]).toEqual(['try_again', 0]);
    });

    it('sends nothing once permission is withdrawn', async () => {
      const { market, provider, offerId } = await open();
      expect(await provider.rent(orderOf(offerId), async () => false)).toEqual({ kind: 'unsent' });
      expect(market.creates()).toBe(0);
    });

    it.each<[Mishap, object, number]>([
      ['a create that works, and whose reply is lost', { kind: 'unknown' }, 1],
      ['a create that works, and is answered with 502', { kind: 'unknown' }, 1],
      ['a create that does nothing, and is answered with 502', { kind: 'unknown' }, 0],
      ['a create that is throttled', { kind: 'try_again' }, 0],
      ['a create without credit', { kind: 'refused', why: 'no_credit' }, 0],
    ])('never repeats %s, and leaves any machine to be found by its label', async (mishap, outcome, machines) => {
      const { market, provider, offerId } = await open();
      const order = orderOf(offerId);
      market.cause(mishap);
      expect(await provider.rent(order, yes)).toMatchObject(outcome);
      expect([market.creates(), market.machineIds().length]).toEqual([1, machines]);
      expect((await provider.list(order.label)).map(({ id }) => id)).toEqual(market.machineIds());
    });

    it('is refused for an offer that has gone, and for a wrong key', async () => {
      const { market, provider, offerId } = await open();
      const stranger = connect(market.url, 'not-the-key-0123456789');
      expect(await stranger.rent(orderOf(offerId), yes)).toMatchObject({ kind: 'refused', why: 'bad_key' });
      market.withdraw(offerId);
      expect(await provider.rent(orderOf(offerId), yes)).toMatchObject({ kind: 'refused', why: 'taken' });
      expect(market.machineIds()).toEqual([]);
    });

    it('may be tried again when no connection was made', async () => {
      const { market, offerId } = await open();
      const closed = await scriptedServer();
      await closed.close();
      expect(await connect(closed.origin, market.key).rent(orderOf(offerId), yes)).toMatchObject({ kind: 'try_again' });
    });
  });

  describe('machines', () => {
    it('are listed whole or not at all, however many there are, and can all be destroyed at once', async () => {
      const { market, provider, rentAll } = await open(many);
      const [kept, ...others] = (await rentAll()).map(({ id }) => id);
      expect((await provider.list()).map(({ id }) => id).sort()).toEqual([kept, ...others].sort());
      market.cause('a listing that breaks off');
      expect(await failureOf(provider.list())).toBeInstanceOf(ProviderError);
      await provider.destroyMany([]);
      await provider.destroyMany(others);
      expect(market.machineIds()).toEqual([kept]);
    });

    it('are found by their whole label, which can be changed', async () => {
      const { provider, rentAll } = await open();
      const [first, second] = await rentAll();
      await provider.relabel(second.id, `${first.label}-2`);
      expect(await provider.list(first.label)).toMatchObject([first]);
      expect(await provider.list(second.label)).toEqual([]);
      expect(await provider.list(`${first.label}-2`)).toMatchObject([{ id: second.id }]);
    });

    it('have a name that gives back their id, and that no other text is taken for', async () => {
      const { provider, offerId, rent } = await open();
      const { id, label } = await rent(offerId);
      const { name } = await provider.lookUp(id);
      expect(name).toBe(provider.machineName(id));
      expect(isUuid(name)).toBe(false);
      expect([name, id].map(provider.machineIdIn)).toEqual([id, id]);
      for (const text of ['', label, randomUUID(), `${name}/..`]) expect(provider.machineIdIn(text)).toBeNull();
    });

    it('show whether they are up or down, with readings that are null where nothing is known', async () => {
      const { market, provider, offerId, rent } = await open();
      const { id } = await rent(offerId);
      for (const condition of ['up', 'down'] as const) {
        market.setCondition(id, condition);
        expect(await provider.lookUp(id, 'urgent')).toMatchObject({ condition, status: expect.stringMatching(/\w/) });
      }
      expect(new Set(Object.values(provider.readings({})))).toEqual(new Set([null]));
    });

    it('are gone only when the market says so', async () => {
      const { market, provider, offerId, rent } = await open();
      const { id } = await rent(offerId);
      market.cause('a look-up that is answered with 502');
      expect(await failureOf(provider.lookUp(id))).toMatchObject({ kind: 'unavailable' });
      market.cause('a destroy that fails');
      expect(await failureOf(provider.destroy(id))).toBeInstanceOf(ProviderError);
      expect(await provider.lookUp(id)).toMatchObject({ id });
      await provider.destroy(id);
      expect([await provider.lookUp(id), await provider.list(), market.machineIds()]).toEqual([null, [], []]);
    });

    it('can be destroyed twice, and are still charged for under their name', async () => {
      const { market, provider, rentAll } = await open();
      const [gone, kept] = await rentAll();
      market.setCondition(gone.id, 'up');
      await provider.destroy(gone.id);
      await provider.destroy(gone.id);
      expect(market.machineIds()).toEqual([kept.id]);
      const charges = await provider.charges(0, Date.now());
      const charge = charges.find(({ machine }) => machine === provider.machineName(gone.id));
      expect(charge.usd).toBeCloseTo(0, 1);
      expect(charge.startMs).toBeLessThanOrEqual(charge.endMs);
      expect(await provider.charges(0, Date.parse('2020-01-01'))).toEqual([]);
    });

    it('know their own name and key, from sh, with what the market gives them', async () => {
      const { market, provider, offerId, rent } = await open();
      const { id } = await rent(offerId);
      const env = { PATH: process.env.PATH, ...market.machineEnv(id) };
      const asking = 'echo "$(machine_name) $(check_own_key)"; printenv "$DROVER_OWN_KEY_NAME"';
      const script = [provider.selfDestructScript, provider.identityScript, asking].join('\n');
      const [answers, key] = (await promisify(execFile)('sh', ['-uc', script], { env })).stdout.split('\n');
      expect(answers).toBe(`${provider.machineName(id)} 200`);
      expect(key.length).toBeGreaterThan(id.length);
      expect(market.machineIds()).toEqual([id]);
    });

    it('can destroy themselves and no other, from sh, with what the market gives them', async () => {
      const { market, provider, rentAll } = await open();
      const [leaving, staying] = await rentAll();
      const env = { PATH: process.env.PATH, ...market.machineEnv(leaving.id) };
      await promisify(execFile)('sh', ['-uc', `${provider.selfDestructScript}\ndestroy_self`], { env });
      expect(market.machineIds()).toEqual([staying.id]);
      expect(bootstrapScript(defaultSettings, provider.selfDestructScript)).not.toContain(market.key);
    });
  });

  describe('capabilities', () => {
    it('say whether an offer can be rented twice', async () => {
      const { provider, offerId, rent } = await open();
      await rent(offerId);
      const isStock = provider.capabilities.sells === 'stock';
      expect((await provider.quote(offerId, query)) !== null).toBe(isStock);
      expect((await provider.rent(orderOf(offerId), yes)).kind).toBe(isStock ? 'rented' : 'refused');
    });

    it('say whether offers name their host', async () => {
      const { provider } = await open();
      const [found] = (await provider.search(query)).offers;
      const { knownHosts } = provider.capabilities;
      expect(found.offer.machine_id !== null).toBe(knownHosts);
      const ofHost = await provider.offersOfHost(hostName(hostId(found.offer)), query.diskGb);
      expect(ofHost).toEqual(knownHosts ? [found] : []);
    });

    it('say whether it rents by bid, and then bills the bid', async () => {
      const { provider } = await open();
      const [{ offer }] = (await provider.search(query)).offers;
      expect(offer.min_bid_dph !== null).toBe(provider.capabilities.bids);
      if (!provider.capabilities.bids) return;
      const { id } = await provider.rent(
        { ...orderOf(offer.offer_id), bidDph: offer.min_bid_dph - offer.disk_dph },
        yes,
      );
      expect(await provider.lookUp(id)).toMatchObject({ isBid: true, dph: expect.closeTo(offer.min_bid_dph, 3) });
    });

    it('say whether it stops a machine and starts it again', async () => {
      const { provider, offerId, rent } = await open();
      const { id } = await rent(offerId);
      if (!provider.capabilities.parking) return expect(provider.stop(id)).rejects.toMatchObject({ kind: 'rejected' });
      await provider.stop(id);
      expect(await provider.lookUp(id)).toMatchObject({ power: 'off' });
      expect(await provider.start(id)).toEqual({ kind: 'accepted' });
      expect(await provider.lookUp(id)).toMatchObject({ power: 'on' });
    });
  });

  describe('the account', () => {
    async function everyCall() {
      const { market, offerId, rent } = await open();
      const { id } = await rent(offerId);
      const errorsOf = (provider: Provider) =>
        Promise.all(
          [
            provider.account(),
            provider.checkMayDestroy(),
            provider.hasSshKey(),
            provider.search(query),
            provider.whyNoOffers(query),
            provider.quote(offerId, query),
            provider.list(),
            provider.lookUp(id),
            provider.destroy(id),
            provider.destroyMany([id]),
            provider.relabel(id, 'other'),
            provider.charges(0, Date.now()),
          ].map(failureOf),
        );
      return { market, offerId, errorsOf };
    }

    it('has an id and a credit', async () => {
      const { provider } = await open();
      expect(await provider.account()).toEqual({ id: expect.stringMatching(/./), creditUsd: expect.any(Number) });
    });

    it('says whether its key may destroy, and destroys nothing to find out', async () => {
      const { market, provider, offerId, rent } = await open();
      const { id } = await rent(offerId);
      await provider.checkMayDestroy();
      expect(market.machineIds()).toEqual([id]);
      market.forbidDestroys();
      expect(await failureOf(provider.checkMayDestroy())).toMatchObject({ kind: 'bad_key' });
    });

    it('fails every call with a wrong key, and names the variable to mend', async () => {
      const { market, errorsOf } = await everyCall();
      const stranger = connect(market.url, 'not-the-key-0123456789');
      for (const error of await errorsOf(stranger)) {
        expect(error).toBeInstanceOf(ProviderError);
        expect(error).toMatchObject({ kind: 'bad_key', message: expect.stringContaining(stranger.words.keyVariable) });
      }
    });

    it("takes a proxy's page for an answer to no call", async () => {
      const { market, offerId, errorsOf } = await everyCall();
      const provider = connect((await scriptedServer({ body: '<html>Sign in</html>' })).origin, market.key);
      for (const error of await errorsOf(provider)) expect(error).toBeInstanceOf(ProviderError);
      expect(await provider.rent({ ...orderOf(offerId), imageLogin: null }, yes)).toMatchObject({ kind: 'unknown' });
    });

    it.each([400, 401, 500])('keeps secrets out of its errors when a %i quotes the request', async (status) => {
      const { market, offerId, errorsOf } = await everyCall();
      for (const secret of [market.key, registryPassword, nodeToken]) {
        // Other requests reach the market, since a secret may be sent only after those have worked.
        const echo = await scriptedServer((response, request) => {
          const detail = JSON.stringify([request.headers.authorization, request.body]);
          if (detail.includes(secret)) response.writeHead(status).end(JSON.stringify({ detail }));
          else void relay(market.url, request, response);
        });
        const provider = connect(echo.origin, market.key);
        const errors = secret === market.key ? (await errorsOf(provider)).map(String) : [];
        // A login that the market has not seen, since it may have stored the last one.
        const order = { ...orderOf(offerId), imageLogin: `-u new -p ${registryPassword} registry.example` };
        const said = JSON.stringify([errors, await provider.rent(order, yes)]);
        expect(JSON.stringify(echo.requests)).toContain(secret);
        expect(said).not.toContain(secret);
      }
    });

    it("shows none of a machine's secrets", async () => {
      const { market, provider, offerId, rent } = await open();
      const { id } = await rent(offerId);
      const shown = JSON.stringify([await provider.lookUp(id), await provider.list(), await provider.account()]);
      for (const secret of [market.key, nodeToken, registryPassword]) expect(shown).not.toContain(secret);
    });
  });
}
