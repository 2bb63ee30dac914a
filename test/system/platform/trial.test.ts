import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { offerRow } from '../../../sim/vast/index.js';
import { Container } from '../../support/container.js';
import { runDrover, spawnDrover } from '../../support/drover-process.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

const secret = 'queue-password-123';
const awkward = `two words, "quotes", $HOME and ü`;
let fleet: TestFleet;

beforeAll(async () => {
  fleet = await startFleet({
    market: { machines: 'manual', offers: [0.9, 0.3, 0.6].map((dph, index) => offerRow({ id: index + 1, dph })) },
    settings: {
      env: { AWKWARD: awkward, GPUS: 'all', LABEL: 'mine' },
      run_command: 'echo real >>ran',
      monitor_interval: 1,
      heartbeat_interval: 1,
    },
    env: { DROVER_NODE_ENV_QUEUE_PASSWORD: secret },
  });
});
afterAll(() => fleet.close());
beforeEach(() => fleet.explainFailure());

const rented = () =>
  eventually(() => {
    expect(fleet.market.live()).toHaveLength(1);
    return fleet.market.live()[0];
  });

/** Boots the rented machine with the real bootstrap and runner. `changes` are what the host does to its variables. */
async function boot(changes = {}): Promise<Container> {
  const { onstart, env, id, apiKey } = await rented();
  const own = { VAST_CONTAINERLABEL: `C.${id}`, CONTAINER_ID: String(id), CONTAINER_API_KEY: apiKey };
  const container = new Container(onstart, { ...env, ...own, ...changes });
  onTestFinished(() => container.remove());
  return container.start();
}

const verdictsIn = (stdout: string) =>
  Object.fromEntries(JSON.parse(stdout).checks.map(({ check, verdict }) => [check, verdict]));

describe('drover doctor --rent', () => {
  it('says what it may cost, and rents nothing without a yes or beyond the budget', async () => {
    const stderr = expect.stringMatching(/at \$0.30\/h[\s\S]*within 37m, and costs at most \$0.1[89][\s\S]*--yes/);
    expect(await runDrover(['doctor', '--rent'], fleet.env)).toMatchObject({ code: 1, stderr });
    await fleet.api.setConfig({ max_dph: 0.2 });
    await expect(fleet.api.quoteTrial()).rejects.toThrow('max_dph');
    await fleet.api.setConfig({ max_dph: 10 });
    expect(fleet.market.rentals()).toEqual([]);
  });

  it("takes the cheapest machine through its life under the real runner, without the fleet's commands", async () => {
    const doctor = runDrover(['doctor', '--rent', '--yes', '--json'], fleet.env);
    const container = await boot();
    const { code, stdout, stderr } = await doctor;
    const { Hardware, ...others } = verdictsIn(stdout);
    expect([code, new Set(Object.values(others)), Object.keys(others).length]).toEqual([0, new Set(['ok']), 10]);
    expect(Hardware).toMatch(/ok|warning/);
    expect(JSON.parse(stdout).cost_usd).toBeGreaterThan(0);
    const [rental] = fleet.market.rentals();
    expect([rental.offer.id, rental.destroyedAtMs !== null, container.read('ran')]).toEqual([2, true, '']);
    const everything = stdout + stderr + JSON.stringify(await fleet.api.logs(`C.${rental.id}`));
    for (const hidden of [secret, awkward, rental.apiKey, rental.env.DROVER_NODE_TOKEN])
      expect(everything).not.toContain(hidden);
  });

  it('names a variable that the host changed or dropped, and a key of its own that is refused', async () => {
    const doctor = runDrover(['doctor', '--rent', '--yes'], fleet.env);
    await boot({ AWKWARD: 'two', QUEUE_PASSWORD: undefined, CONTAINER_API_KEY: '' });
    const { code, stdout } = await doctor;
    expect([code, fleet.market.live()]).toEqual([1, []]);
    expect(stdout).toMatch(/Variables +failed +AWKWARD was changed, QUEUE_PASSWORD is missing/);
    expect(stdout).toMatch(/Own key +failed +Vast answered 403[\s\S]*Drain +ok[\s\S]*Destroy +ok/);
  });

  it('leaves no machine after Ctrl-C or kill -9', async () => {
    const interrupted = spawnDrover(['doctor', '--rent', '--yes'], fleet.env);
    await rented();
    await expect(fleet.api.quoteTrial()).rejects.toThrow('under way');
    interrupted.signal('SIGINT');
    const { code, stdout } = await interrupted.ended;
    expect(code).toBe(1);
    expect(stdout).toMatch(/stopped before this could show.*No machine is left/s);
    expect(stdout).not.toContain('never registered');
    expect(fleet.market.live()).toEqual([]);

    const killed = spawnDrover(['doctor', '--rent', '--yes'], fleet.env);
    await rented();
    killed.signal('SIGKILL');
    await boot();
    await eventually(() => expect(fleet.market.live()).toEqual([]));
  });
});
