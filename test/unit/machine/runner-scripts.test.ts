import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { assembleRunner } from '../../../adapters/runner/script.js';
import { identityScript, selfDestructScript } from '../../../adapters/vast/self-destruct.js';
import { bootstrapScript } from '../../../domain/instance/bootstrap.js';
import { defaultSettings } from '../../../domain/schemas/settings/index.js';

const selfDestruct = selfDestructScript('http://127.0.0.1:9');
const bootstrap = bootstrapScript(defaultSettings, selfDestruct);
const hasShellcheck = spawnSync('shellcheck', ['--version']).status === 0;

function rateIn(output: string): number | null {
  const { status, stdout } = spawnSync('bash', ['-uc', 'source runner/rate.sh; read_rate'], { input: output });
  return status === 0 ? JSON.parse(String(stdout)) : null;
}

describe("reading a benchmark's rate", () => {
  const summary = '=== Batch Summary ===\ntotal time: 636s\ncompleted: 12\nfailed: 0\n';

  it.each([
    ['a plain number', 'warming up\n68\n', 68],
    ['the last of several', '1\n2\n68.5\nbye\n', 68.5],
    ['a number with a unit, a colour and a Windows line end', '\u001b[32m 068,5 proofs/hour\u001b[0m\r\n', 68.5],
    ['a number after a progress bar, with no line end', '10%\r50%\r72', 72],
    ["cuzk-bench's proofs a minute", `${summary}throughput:    1.132 proofs/min (53.0s/proof)\n12\n`, 67.92],
    [
      'a summary after a warm-up',
      `${summary}throughput: 0.5 proofs/min\n${summary}throughput: 1.08 proofs/min\n`,
      64.8,
    ],
    ['a summary in which nothing completed', '=== Batch Summary ===\ncompleted: 0\nfailed: 12\n', 0],
    ['nothing from an interrupted benchmark', '99\n--- benchmark ---\nstarting\n', null],
    ['nothing from prose, a negative number or a command', 'took 12 s\n-5\n1,200\n$(echo 5)\n', null],
  ])('reads %s', (_what, output, rate) => {
    expect(rateIn(output)).toBe(rate);
  });
});

describe('the scripts', () => {
  it("fit the bootstrap into Vast's onstart, with a long VAST_URL and orphan_timeout", () => {
    const longest = selfDestructScript('https://'.padEnd(80, 'x'));
    expect(bootstrapScript({ ...defaultSettings, orphan_timeout: 1e9 }, longest).length).toBeLessThan(4048);
  });

  it.skipIf(!hasShellcheck).each([
    ['bootstrap', bootstrap],
    ['runner', assembleRunner('runner', `${selfDestruct}\n${identityScript}`)],
  ])('pass shellcheck, if that is installed: the %s', (_name, input) => {
    expect(spawnSync('shellcheck', ['-'], { input, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' });
  });
});
