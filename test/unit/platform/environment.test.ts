import { readFileSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readClientEnvironment } from '../../../workers/client-environment.js';
import {
  type Environment,
  readEnvironment,
  readPanicEnvironment,
  requireTokenOffLoopback,
} from '../../../workers/environment.js';
import { requireMarketKey } from '../../../workers/market-environment.js';
import { packageRoot } from '../../../workers/package-files.js';
import { variableNames } from '../../../workers/variable-names.js';
import { tempDir } from '../../support/temp-dir.js';

const read = (env: NodeJS.ProcessEnv, files?: Record<string, string | Buffer>): Environment =>
  readEnvironment(env, tempDir(files));

describe('the environment', () => {
  it('asks for the demo on loopback when nothing is set', () => {
    expect(read({ VAST_API_KEY: ' ' })).toMatchObject({
      wantsDemo: true,
      fleet: 'default',
      listen: { host: '127.0.0.1', port: 1236 },
      nodeListen: { host: '127.0.0.1', port: 1235 },
      nodeAuth: 'token',
      vast: { origin: 'https://console.vast.ai', apiKey: null, pacing: true },
      llm: null,
      temporal: { address: null, namespace: 'default', port: 7233, uiPort: 8233 },
      secrets: [],
    });
  });

  it.each([{ VAST_URL: 'http://127.0.0.1:1' }, { DATABASE_URL: 'postgres:///db' }, { TEMPORAL_ADDRESS: 'host:7233' }])(
    'wants a key, not the demo, with %o',
    (env) => {
      expect(read(env).wantsDemo).toBe(false);
      expect(() => requireMarketKey(read(env))).toThrow('VAST_API_KEY is not set');
    },
  );

  it.each([
    ['0', '127.0.0.1', 0],
    [':80', '0.0.0.0', 80],
    ['[::1]:81', '::1', 81],
    ['localhost:82', 'localhost', 82],
  ])('reads the listening address %s', (text, host, port) => {
    expect(read({ DROVER_LISTEN: text }).listen).toEqual({ host, port });
  });

  it.each([':1236', '[::]:1236', '10.0.0.2:1236', '127.0.0.1.example.com:1236'])(
    'serves %s only with a token',
    (at) => {
      expect(() => requireTokenOffLoopback(read({ DROVER_LISTEN: at }))).toThrow('DROVER_TOKEN must be set');
      expect(() => requireTokenOffLoopback(read({ DROVER_LISTEN: at, DROVER_TOKEN: 't' }))).not.toThrow();
    },
  );

  it('expands ~ in a path', () => {
    expect(read({ DROVER_DATA_DIR: '~/herd' }).dataDir).toBe(join(homedir(), 'herd'));
  });

  it.each([
    [{ DROVER_LISTEN: 'localhost' }, 'DROVER_LISTEN must be host:port, such as 127.0.0.1:1236, not "localhost"'],
    [{ DROVER_TEMPORAL_PORT: '70000' }, 'DROVER_TEMPORAL_PORT must be a port from 0 to 65535'],
    [{ DROVER_FLEET: 'a:b' }, 'DROVER_FLEET must be up to 40 letters, digits, - and _'],
    [{ VAST_PACING: 'fast' }, 'VAST_PACING must be on or off, not "fast"'],
    [{ VAST_URL: 'https://vast.test/api/v0' }, 'without the /api path, such as https://vast.test.'],
    [{ AGENT_LLM_BASE_URL: 'llm.test/v1' }, 'AGENT_LLM_BASE_URL must be a URL'],
    [{ AGENT_LLM_API_KEY: 'hunter2' }, 'AGENT_LLM_BASE_URL is not set'],
    [{ DATABASE_URL: 'mysql://u:hunter2@db/x' }, 'DATABASE_URL must be a URL that starts with postgres://'],
    [{ VAST_API_KEY: 'hunter2\nmore' }, 'VAST_API_KEY must be one word'],
    [{ VAST_API_KEY_FILE: 'hunter2' }, 'VAST_API_KEY_FILE must name a readable file (ENOENT)'],
    [{ VAST_API_KEY: 'hunter2', VAST_API_KEY_FILE: 'key' }, 'Set VAST_API_KEY or VAST_API_KEY_FILE, not both'],
    [{ DROVER_NODE_ENV_1X: 'hunter2' }, 'DROVER_NODE_ENV_1X must go on with'],
    [{ TEMPORAL_ADDRESS: 'https://temporal.test' }, 'TEMPORAL_ADDRESS must be host:port'],
    [{ TEMPORAL_API_KEY: 'hunter2' }, 'need TEMPORAL_ADDRESS'],
    [{ TEMPORAL_ADDRESS: 'h:1', TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/none' }, 'TEMPORAL_TLS_SERVER_CA_CERT_PATH'],
    [{ DEMAND_COMMAND: 'ask hunter2', DEMAND_URL: 'http://q/hunter2' }, 'DEMAND_URL and DEMAND_COMMAND are set'],
    [{ DEMAND_COMMAND: 'ask', CURIO_DB_URL: 'postgres://db/curio' }, 'CURIO_DB_URL and DEMAND_COMMAND are set'],
    [{ DEMAND_SQL_URL: 'postgres://me:hunter2@db/app' }, 'so DEMAND_SQL must be set too'],
    [{ DEMAND_SQL: 'select 1' }, 'so DEMAND_SQL_URL must be set too'],
    [{ DEMAND_SQL_URL: 'mysql://me:hunter2@db/app', DEMAND_SQL: 'select 1' }, 'starts with postgres://'],
    [{ DEMAND_PROMETHEUS_URL: 'http://p' }, 'so DEMAND_PROMETHEUS_PENDING must be set too'],
    [{ DEMAND_PROMETHEUS_RUNNING: 'up' }, 'DEMAND_PROMETHEUS_URL and DEMAND_PROMETHEUS_PENDING must be set too'],
    [{ DROVER_NODE_TLS: 'on' }, 'DROVER_NODE_TLS must be off or self'],
    [{ DROVER_NODE_TLS: 'self', DROVER_NODE_URL: 'http://me:hunter2@nodes.test' }, 'must start with https://'],
    [{ DROVER_NODE_TLS: 'Self', DROVER_NODE_URL: 'https://nodes.test/drover' }, 'have no path'],
    [{ DROVER_NODE_TLS: 'self', DROVER_NODE_ENV_DROVER_NODE_PIN: 'sha256//x' }, 'drover pins its own key'],
  ])('refuses %o by name, without repeating a secret', (env, message) => {
    expect(() => read(env)).toThrow(message);
    expect(() => read(env)).not.toThrow('hunter2');
  });

  it('reads secrets from files and lists every one for redaction', () => {
    const environment = read(
      {
        VAST_API_KEY_FILE: 'key',
        DROVER_NODE_ENV_PAVAIL_SECRET_FILE: 'pavail',
        DATABASE_URL: 'postgres://drover:p%40ss+word@/drover?host=/run/postgresql',
        DEMAND_URL: 'https://queue.test/demand?token=demand-token',
        DROVER_IMAGE_LOGIN: '-u me -p registry-password registry.test',
        ALERT_WEBHOOK_URL: 'https://chat.test/hooks/abc',
        TEMPORAL_ADDRESS: 'cloud.test:7233',
        TEMPORAL_API_KEY_FILE: 'temporal',
      },
      { key: '\ufeffvast-key\r\n', pavail: 'pavail-secret\n', temporal: 'temporal-key\n' },
    );
    expect(environment).toMatchObject({
      vast: { apiKey: 'vast-key' },
      nodeEnv: { PAVAIL_SECRET: 'pavail-secret' },
      temporal: { connectionOptions: { apiKey: 'temporal-key', tls: true } },
    });
    const secrets = ['vast-key', 'pavail-secret', 'p@ss+word', 'p%40ss+word', 'demand-token', 'registry-password'];
    expect(environment.secrets).toEqual(
      expect.arrayContaining([...secrets, 'https://chat.test/hooks/abc', 'temporal-key']),
    );
  });

  it('is documented, variable by variable', () => {
    const page = readFileSync(join(packageRoot, 'docs/environment.md'), 'utf8');
    expect(variableNames.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
  });
});

describe('.env', () => {
  const clean = 'VAST_API_KEY=ab#cd\nDROVER_FLEET=herd\n';

  it.each<[string, string | Buffer]>([
    ['as it should be', clean],
    ['with a BOM and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['in UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['in big-endian UTF-16 without a BOM', Buffer.from(clean, 'utf16le').swap16()],
    ['with quotes', 'VAST_API_KEY="ab#cd"\nDROVER_FLEET=\'herd\''],
    ['with export, spaces and comments', '# mine\n  export VAST_API_KEY = ab#cd  # new\n\nDROVER_FLEET=\therd \n'],
  ])('reads the same %s', (_how, text) => {
    expect(read({}, { '.env': text })).toMatchObject({ fleet: 'herd', vast: { apiKey: 'ab#cd' } });
  });

  it.each(['redis-cli -a ab#cd llen jobs', `psql -Atc "select data#>>'{n}' from jobs"`])(
    'keeps %s whole',
    (command) => {
      expect(read({}, { '.env': `DEMAND_COMMAND=${command} # the queue\r\n` }).demand).toMatchObject({ command });
    },
  );

  it('gives way to the environment, to a file named there, and to an empty value', () => {
    const files = { '.env': clean, key: 'from-file' };
    expect(read({ VAST_API_KEY: 'direct' }, files).vast.apiKey).toBe('direct');
    expect(read({ VAST_API_KEY_FILE: 'key' }, files).vast.apiKey).toBe('from-file');
    expect(read({ VAST_API_KEY: '' }, files).wantsDemo).toBe(true);
  });

  it.each([
    ['VAST_APIKEY=k', [expect.stringContaining('Did you mean VAST_API_KEY?')]],
    ['database_url=x', [expect.stringContaining('Did you mean DATABASE_URL?')]],
    ['BASE_URL=x', [expect.stringContaining('BASE_URL, which drover does not read')]],
    ['POSTGRES_PASSWORD=x\nTEMPORAL_TLS=false', []],
    ['VAST_API_KEY_FILE=vast_tfa_key', [expect.stringMatching(/session key.*expires/)]],
  ])('at most warns of %j', (text, warnings) => {
    expect(read({}, { '.env': text, vast_tfa_key: 'k' }).warnings).toEqual(warnings);
  });

  it('stops the start when it cannot be read, but not a panic, which also gets round other doubts', () => {
    const cwd = tempDir({ key: 'from-file' });
    symlinkSync('.env', join(cwd, '.env'));
    expect(() => readEnvironment({}, cwd)).toThrow('Cannot read');
    const env = { VAST_API_KEY: 'k', VAST_API_KEY_FILE: 'key', VAST_PACING: 'no', DROVER_TOKEN_FILE: 'none' };
    expect(() => readPanicEnvironment(env, cwd)).toThrow('set DROVER_FLEET');
    const { vast, warnings } = readPanicEnvironment({ ...env, DROVER_FLEET: 'staging' }, cwd);
    expect(vast).toMatchObject({ apiKey: 'k', pacing: true });
    expect(warnings.join('\n')).toMatch(/Cannot read.*\nVAST_PACING.*\n.*Taking VAST_API_KEY/);
  });

  it('serves the client commands although a variable of the server is wrong', () => {
    const cwd = tempDir({ '.env': 'DROVER_LISTEN=?\nVAST_MANAGER_URL=http://herd.test:1/\nDROVER_TOKEN=t' });
    expect(readClientEnvironment({}, cwd)).toEqual({ managerUrl: 'http://herd.test:1', token: 't' });
  });
});
