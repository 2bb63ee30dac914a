import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { offerRow, startMarket } from '../../../sim/vast/index.js';
import { daemonise, isAlive, pidsIn } from '../../support/daemons.js';
import { tempDir } from '../../support/temp-dir.js';
import { simulatedRunPod } from '../runpod/simulated.js';
import { until } from './rented.js';

/** Each answers with the means to stop, start, destroy and close. */
const rentOn = {
  async vast(onstart: string) {
    const market = await startMarket({ offers: [offerRow({ id: 1 })], machines: 'local' });
    onTestFinished(market.close);
    const body = JSON.stringify({ image: 'x', onstart });
    await fetch(`${market.url}/api/v0/asks/1/`, { method: 'PUT', headers: { authorization: 'Bearer key' }, body });
    const [{ id }] = market.live();
    return { market, id, power: (isOn: boolean) => market.setPower(id, isOn ? 'running' : 'stopped') };
  },
  async runpod(onstart: string) {
    const { market, rent } = await simulatedRunPod({ machines: 'local' });
    const { id } = await rent({ onstart });
    return { market, id, power: (isOn: boolean) => market.setStatus(id, isOn ? 'RUNNING' : 'EXITED') };
  },
};

describe.each(['vast', 'runpod'] as const)('a rental of %s that runs on this computer', (name) => {
  async function started() {
    const dir = tempDir();
    const pidFile = join(dir, 'pids');
    const onstart = `echo "$HOME" >${dir}/home; mkdir -p ../state; echo start >>../state/starts; ${daemonise(pidFile)}`;
    const rented = await rentOn[name](onstart);
    await until(() => pidsIn(pidFile).length === 1);
    return { ...rented, alive: () => pidsIn(pidFile).map(isAlive), home: readFileSync(`${dir}/home`, 'utf8').trim() };
  }

  it('loses its processes at a stop, keeps its disk for the next start, and loses both when destroyed', async () => {
    const { market, id, power, alive, home } = await started();
    power(false);
    expect(alive()).toEqual([false]);
    power(true);
    await until(() => alive().length === 2);
    expect([alive(), readFileSync(join(home, '../state/starts'), 'utf8')]).toEqual([[false, true], 'start\nstart\n']);
    market.vanish(id);
    expect(alive()).toEqual([false, false]);
    await until(() => !existsSync(home));
  });

  it('ends with the simulator', async () => {
    const { market, alive, home } = await started();
    await market.close();
    expect([alive(), existsSync(home)]).toEqual([[false], false]);
  });
});
