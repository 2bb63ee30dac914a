import { spawnSync } from 'node:child_process';
import { PassThrough } from 'node:stream';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { confirm } from '../../../scripts/client/confirm.js';
import { allPages } from '../../../scripts/client/pages.js';
import { outputOf, runCommand } from '../../support/command-line.js';
import { scriptedServer } from '../../support/scripted-server.js';

const hostile = 'a\u001b[2Jb\u009b31mc\rd\u0007e\u202ef\u007fg';
const steering = /[^\P{Cc}\n]|\u202e/u;
const alert = { id: 1, severity: 'warning', message: `${hostile}\n2  forged`, at: '2026-03-01T12:00:00Z' };

describe('outside text', () => {
  it('cannot move the terminal or forge a row of a table', async () => {
    const output = await outputOf((await scriptedServer({ body: [alert] })).origin, 'alerts');
    expect(output).not.toMatch(steering);
    expect(output.trimEnd().split('\n')).toEqual([
      expect.stringMatching(/^ID/),
      expect.stringMatching(/g 2 {2}forged$/),
    ]);
  });

  it('reaches a program whole through --json, in escapes', async () => {
    const output = await outputOf((await scriptedServer({ body: [alert] })).origin, 'alerts', '--json');
    expect(output).not.toMatch(steering);
    expect(JSON.parse(output)).toEqual([alert]);
  });

  it('cannot move the terminal from an error', async () => {
    const { stderr } = await runCommand(
      (await scriptedServer({ status: 409, body: { error: hostile } })).origin,
      'resume',
    );
    expect(stderr).toContain('31mc');
    expect(stderr).not.toMatch(steering);
  });
});

describe('a client command', () => {
  it('exits 1 and says what to try when drover is not there', async () => {
    const server = await scriptedServer();
    await server.close();
    const { status, stdout, stderr } = spawnSync(process.execPath, ['--import=tsx', 'scripts/drover.ts', 'status'], {
      env: { PATH: process.env.PATH, VAST_MANAGER_URL: server.origin },
      encoding: 'utf8',
    });
    expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
    expect(stderr).toMatch(new RegExp(`Cannot reach drover at ${server.origin}.*\\n.*drover up.*VAST_MANAGER_URL`));
  }, 120_000);

  it('names DROVER_TOKEN when it is not let in', async () => {
    const { origin } = await scriptedServer({ status: 401, body: { error: 'No.' } });
    expect(await runCommand(origin, 'hosts')).toMatchObject({
      failed: true,
      stderr: expect.stringMatching(/DROVER_TOKEN/),
    });
  });

  it('lists more rows than one page holds, in order', async () => {
    const ids = Array.from({ length: 2500 }, (_, id) => id);
    const pageOf = async ({ limit, before = ids.length }) => ids.slice(0, before).slice(-limit);
    expect(await allPages(pageOf, (id) => id)).toEqual(ids);
  });
});

describe('a question on a terminal', () => {
  function ask(typed: string): Promise<void> {
    const stdin = Object.assign(new PassThrough().end(typed), { isTTY: true });
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(stdin);
    vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    onTestFinished(() => void vi.restoreAllMocks());
    return confirm('Go ahead?', {});
  }

  it.each(['y\n', ' YES \r\n'])('goes ahead on %j', (typed) => expect(ask(typed)).resolves.toBeUndefined());

  it.each(['\n', 'no\n', 'yesterday\n', ''])('changes nothing on %j', (typed) =>
    expect(ask(typed)).rejects.toThrow('Nothing was changed'),
  );
});
