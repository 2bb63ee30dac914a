import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, it } from 'vitest';
import { packageRoot } from '../../../workers/package-files.js';
import { tempDir } from '../../support/temp-dir.js';

const forms = {
  'value.ts': (path: string) => `import { createVast } from '${path}';`,
  'type.ts': (path: string) => `import type { VastOptions } from '${path}';`,
  'passed-on.ts': (path: string) => `export * from '${path}';`,
  'lazy.ts': (path: string) => `await import('${path}');`,
};

it("lets only workers/markets import a market's adapter", () => {
  const read = (name: string) => JSON.parse(readFileSync(join(packageRoot, name), 'utf8'));
  const root = realpathSync(tempDir({ 'biome.json': JSON.stringify({ overrides: read('biome.json').overrides }) }));
  const layers = [...read('tsconfig.json').include, 'ui'];
  const folders = [...layers.flatMap((layer) => [`${layer}/one`, `${layer}/one/two`]), 'workers', 'domain/schemas'];
  const write = (folder: string) =>
    Object.entries(forms).map(([name, form]) => {
      const file = join(root, folder, name);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, form(relative(folder, 'adapters/vast/index.js')));
      return file;
    });
  const forbidden = folders.flatMap(write);
  write('workers/markets');

  const biome = join(packageRoot, 'node_modules/@biomejs/biome/bin/biome');
  const args = ['lint', '--only=style/noRestrictedImports', '--reporter=github', '--max-diagnostics=none'];
  const { stdout } = spawnSync(process.execPath, [biome, ...args], { cwd: root, encoding: 'utf8' });
  expect(stdout.match(/(?<=^::error .*file=)[^,]+/gm).sort()).toEqual(forbidden.sort());
});
