import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startMarket } from '../../../sim/vast/index.js';
import { filledIn } from '../../support/blanks.js';
import { runDrover } from '../../support/drover-process.js';
import { freePort } from '../../support/free-port.js';
import { tempDir } from '../../support/temp-dir.js';

it.each(['generic', 'cuzk'])("passes doctor with init's %s files once their blanks are filled", async (workload) => {
  const market = await startMarket();
  onTestFinished(market.close);
  const [dir, port] = [tempDir(), await freePort()];
  const env = {
    DROVER_DATA_DIR: dir,
    VAST_URL: market.url,
    VAST_PACING: 'off',
    DROVER_NODE_LISTEN: String(port),
    DROVER_TEMPORAL_PORT: '0',
    DROVER_TEMPORAL_UI_PORT: '0',
  };
  const edit = (name: string, change: (text: string) => string): void =>
    writeFileSync(join(dir, name), change(readFileSync(join(dir, name), 'utf8')));
  await runDrover(['init', '--workload', workload], env);
  edit('fleet.yaml', filledIn);
  edit('.env', (text) =>
    text.replace(/^VAST_API_KEY=$/m, '$&any-key').replace(/^DROVER_NODE_URL=$/m, `$&http://127.0.0.1:${port}`),
  );
  expect(await runDrover(['doctor', 'fleet.yaml'], env)).toMatchObject({ code: 0, stderr: '' });
});
