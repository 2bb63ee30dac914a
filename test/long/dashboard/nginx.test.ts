import { execFile } from 'node:child_process';
import { createHash, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Page } from 'playwright-core';
import { Agent, request } from 'undici';
import { describe, expect, it, onTestFinished } from 'vitest';
import { packageRoot } from '../../../workers/package-files.js';
import { button, describeInBrowser, expectText, settled, visit } from '../../support/browser.js';
import { Container } from '../../support/container.js';
import { runDrover } from '../../support/drover-process.js';
import { eventually, type FleetOptions, fleetForTest, type TestFleet } from '../../support/fleet.js';
import { hasNginx, type Nginx, prepareNginx, shippedConfig } from '../../support/nginx.js';

const fleetBehind = (nginx: Nginx, path: string, options: FleetOptions = {}): Promise<TestFleet> =>
  fleetForTest({
    ...options,
    env: {
      VAST_MANAGER_URL: `${nginx.operator}/${path}`,
      DROVER_NODE_URL: `${nginx.node}/${path}`,
      DROVER_TOKEN: `the-test-token-of-${path}-0123456789abcdef`,
      NODE_EXTRA_CA_CERTS: nginx.certificate.certPath,
    },
  });

const portsOf = ({ env }: TestFleet) => ({
  '127.0.0.1:1236': env.DROVER_LISTEN,
  '127.0.0.1:1235': env.DROVER_NODE_LISTEN,
});

async function signIn(page: Page, fleet: TestFleet): Promise<void> {
  await page.getByLabel('Token').fill(fleet.env.DROVER_TOKEN);
  await page.keyboard.press('Enter');
  await expectText(page.getByRole('banner'), fleet.env.DROVER_FLEET);
}

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe.skipIf(!hasNginx)('deploy/nginx (needs nginx)', () => {
  describeInBrowser('with two fleets under one origin', () => {
    it('shows each under its own path, with its own token and drafts', async () => {
      const nginx = await prepareNginx();
      const [fleet, staging] = await Promise.all([fleetBehind(nginx, 'drover'), fleetBehind(nginx, 'staging')]);
      const copy = (block: string): string =>
        block.replace('/drover/', '/staging/').replace('drover_operator', staging.env.DROVER_LISTEN);
      const config = shippedConfig.replace(/location \/drover\/ {[^}]+}/, (block) => `${block}\n${copy(block)}`);
      await nginx.start(config, { ...portsOf(fleet), [staging.env.DROVER_LISTEN]: staging.env.DROVER_LISTEN });

      const options = { url: `${nginx.operator}/drover`, ignoreHTTPSErrors: true, expectedErrors: /status of 401/ };
      const page = await visit(fleet, '/settings', options);
      await signIn(page, fleet);
      await settled(page, 'Settings');
      expect(page.url()).toBe(`${nginx.operator}/drover/#/settings`);
      expect(await page.evaluate('document.fonts.ready.then((all) => [...all].map((font) => font.status))')).toEqual([
        'loaded',
      ]);
      const draft = page.getByLabel('max_instances', { exact: true });
      const message = page.getByLabel('Message to the agent');
      await draft.fill('7');
      await page.getByRole('link', { name: 'Agent' }).click();
      await message.fill('Half a thought');

      await page.goto(`${nginx.operator}/staging/#/agent`);
      await button(page, 'Sign in').waitFor();
      expect(await page.getByText('no longer accepted').count()).toBe(0);
      await signIn(page, staging);
      expect(await message.inputValue()).toBe('');
      await page.getByRole('link', { name: 'Settings' }).click();
      expect(await draft.inputValue()).not.toBe('7');
      await button(page, 'Sign out').click();
      await button(page, 'Sign in').waitFor();

      await page.goto(`${nginx.operator}/drover/#/agent`);
      expect(await message.inputValue()).toBe('Half a thought');
      await message.press('Enter');
      await eventually(async () => expect((await fleet.notifications()).at(-1)?.text).toContain('Half a thought'));
      await page.getByRole('link', { name: 'Settings' }).click();
      await page.reload();
      expect(await draft.inputValue()).toBe('7');
    });
  });

  it('takes the real runner, the commands and drover/client under its sub-paths', async () => {
    const nginx = await prepareNginx();
    const fleet = await fleetBehind(nginx, 'drover', {
      market: { machines: 'manual' },
      settings: { run_command: 'echo proving; sleep 600', heartbeat_interval: 1 },
    });
    await nginx.start(shippedConfig, portsOf(fleet));
    const instance = await fleet.launch();
    const { onstart, env, id } = fleet.rentalOf(instance);
    const key = new X509Certificate(nginx.certificate.cert).publicKey.export({ type: 'spki', format: 'der' });
    const DROVER_NODE_PIN = `sha256//${createHash('sha256').update(key).digest('base64')}`;
    const container = new Container(onstart ?? '', { ...env, DROVER_NODE_PIN, VAST_CONTAINERLABEL: `C.${id}` }).start();
    onTestFinished(() => container.remove());
    await fleet.until(instance, 'running');
    await eventually(async () => expect(JSON.stringify(await fleet.api.logs(instance.uuid))).toContain('proving'));

    const fromTheAddressBar = { ...fleet.env, VAST_MANAGER_URL: `${nginx.operator}/drover/#/instances` };
    expect(await runDrover(['config', 'set', 'max_instances=7'], fromTheAddressBar)).toMatchObject({ code: 0 });
    expect((await fleet.api.config()).max_instances).toBe(7);
    const example = [join(packageRoot, 'examples/set-target.js'), '300'];
    const options = { env: fleet.env, cwd: fleet.env.DROVER_DATA_DIR };
    expect((await promisify(execFile)(process.execPath, example, options)).stdout).toContain(`C.${id} running`);
  });

  it.each([
    ['nobody as it is shipped', shippedConfig, null],
    ['the person who signed in once that is enabled', shippedConfig.replace(/^ +#(?! \S)/gm, ''), 'ada'],
  ])('names %s, whatever the client claims, and passes the largest bodies', async (_, config, expected) => {
    const nginx = await prepareNginx();
    const echo = await serve((asked, reply) => {
      asked.resume().on('end', () => reply.end(JSON.stringify(asked.headers['x-forwarded-user'] ?? null)));
    });
    const signInService = await serve(({ headers }, reply) => {
      reply.writeHead(200, headers.cookie === 'session=1' ? { 'x-auth-request-user': 'ada' } : {}).end();
    });
    await nginx.start(config, { '127.0.0.1:1236': echo, '127.0.0.1:1235': echo, '127.0.0.1:4180': signInService });
    const dispatcher = new Agent({ connect: { ca: nginx.certificate.cert } });
    onTestFinished(() => dispatcher.close());

    async function userAt(origin: string, mebibytes: number, cookie = ''): Promise<unknown> {
      const claims = {
        'x-forwarded-user': 'eve',
        'x-auth-request-user': 'eve',
        authorization: `Basic ${btoa('eve:')}`,
      };
      const sent = { method: 'POST', headers: { ...claims, cookie }, body: Buffer.alloc(mebibytes * 2 ** 20) } as const;
      return (await request(`${origin}/drover/`, { ...sent, dispatcher })).body.json();
    }
    expect(await userAt(nginx.operator, 8, 'session=1')).toBe(expected);
    expect(await userAt(nginx.operator, 0)).toBe(null);
    expect(await userAt(nginx.node, 4, 'session=1')).toBe(null);
  });
});
