import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findOnPath } from '../../../workers/embedded/temporal-cli.js';
import { packageRoot } from '../../../workers/package-files.js';
import { tempDir } from '../../support/temp-dir.js';

const deployDir = join(packageRoot, 'deploy');

/** Outside CI a test is skipped when its tool is not installed. */
const withTool = (tool: string) => it.skipIf(findOnPath(tool) === undefined && !process.env.CI);

function run(cwd: string, command: string): string {
  const [tool, ...args] = command.split(' ');
  const { status, stdout, stderr, error } = spawnSync(tool, args, { cwd, encoding: 'utf8' });
  expect(status, `${error ?? ''}${stdout}${stderr}`).toBe(0);
  return stdout + stderr;
}

describe('the deployment files', () => {
  withTool('systemd-analyze')('have valid and sandboxed units (needs systemd-analyze)', () => {
    const cwd = join(deployDir, 'systemd');
    const complaints = run(
      cwd,
      'systemd-analyze verify drover-run@up.service drover-backup.service drover-backup.timer',
    );
    expect(complaints).not.toContain('drover');
    for (const unit of ['drover-run@.service', 'drover-backup.service']) {
      const report = run(cwd, `systemd-analyze security --offline=true ${unit}`);
      expect(Number(/exposure level for \S+ ([\d.]+)/.exec(report)?.[1])).toBeLessThan(2);
    }
  });

  withTool('docker-compose')('have a valid compose file with loopback ports only (needs docker-compose)', () => {
    const root = tempDir();
    const cwd = join(root, 'deploy/docker');
    cpSync(join(deployDir, 'docker'), cwd, { recursive: true });
    writeFileSync(join(cwd, '.env'), 'DROVER_NODE_URL=https://nodes.example.com\n');
    expect(run(cwd, 'docker-compose -f compose.yaml config')).toContain('https://nodes.example.com');
    writeFileSync(join(cwd, '.env'), 'COMPOSE_FILE=compose.yaml:compose.runpod.yaml\nVAST_API_KEY_FILE=\n');
    const keyFiles = run(cwd, 'docker-compose config').match(/API_KEY_FILE: \/.*/g);
    expect(new Set(keyFiles)).toEqual(new Set(['API_KEY_FILE: /run/secrets/runpod-api-key']));
    const published = readFileSync(join(cwd, 'compose.yaml'), 'utf8').match(/"[\d.:]+:\d+"/g) ?? [];
    expect(new Set(published.map((port) => port.split(':')[0]))).toEqual(new Set(['"127.0.0.1']));
  });

  withTool('promtool')('have alert rules that fire on faults and only then (needs promtool)', () => {
    const cwd = join(deployDir, 'prometheus');
    expect(run(cwd, 'promtool check rules alerts.yaml')).toContain('13 rules found');
    expect(run(cwd, 'promtool test rules alerts.test.yaml')).toContain('SUCCESS');
  });
});
