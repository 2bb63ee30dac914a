// Builds whichever parts of dist/ are older than their sources. Types are checked by `npm run typecheck`, not here.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

process.chdir(`${import.meta.dirname}/../..`);
const sourceDirs = JSON.parse(readFileSync('tsconfig.build.json', 'utf8')).include;

const steps = [
  {
    name: 'program',
    entry: 'scripts/drover.ts',
    inputs: [...sourceDirs, 'tsconfig.json', 'tsconfig.build.json'],
    outputs: sourceDirs.map((dir) => `dist/${dir}`),
    command: ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json'],
  },
  {
    name: 'workflows',
    entry: 'workflows/index.ts',
    inputs: ['workflows', 'domain'],
    outputs: ['dist/workflow-bundle.js'],
    command: ['scripts/build/bundle-workflows.js'],
  },
  {
    name: 'dashboard',
    entry: 'ui/vite.config.ts',
    inputs: ['ui', 'domain', 'api/client.ts'],
    outputs: ['dist/ui'],
    command: ['node_modules/vite/bin/vite.js', 'build', 'ui', '--outDir', resolve('dist/ui')],
  },
];

function filesUnder(path) {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .filter((name) => name !== 'node_modules')
    .flatMap((name) => filesUnder(join(path, name)));
}

/** Of contents, not times: a checkout or a rebase touches files that it does not change. */
function fingerprint(inputs) {
  const hash = createHash('sha256');
  for (const file of [...inputs, 'package-lock.json', 'scripts/build'].flatMap(filesUnder)) {
    hash.update(file).update(readFileSync(file));
  }
  return hash.digest('hex');
}

function build({ name, inputs, outputs, command }) {
  const stampFile = `dist/.stamps/${name}`;
  const stamp = fingerprint(inputs);
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp && outputs.some(existsSync)) return;

  console.error(`Building the ${name}…`);
  for (const path of [stampFile, ...outputs]) rmSync(path, { recursive: true, force: true });
  const { status, stdout, stderr } = spawnSync(process.execPath, command, {
    encoding: 'utf8',
    env: { ...process.env, NODE_ENV: 'production' },
  });
  if (status === 0) {
    writeFileSync(stampFile, stamp);
  } else {
    console.error(`${stdout}${stderr}\nBuilding the ${name} failed.`);
    process.exitCode = 1;
  }
}

mkdirSync('dist/.stamps', { recursive: true });
for (const step of steps) if (existsSync(step.entry)) build(step);
