import { describe, expect, it } from 'vitest';
import { demoEnvironment } from '../../../scripts/serving/demo.js';
import { readEnvironment } from '../../../workers/environment.js';
import { tempDir } from '../../support/temp-dir.js';

const market = { vast: 'http://127.0.0.1:9', runpod: 'http://127.0.0.1:10' };

const listed = {
  DROVER_DATA_DIR: '/data',
  DROVER_LISTEN: '127.0.0.1:2001',
  DROVER_NODE_LISTEN: '0.0.0.0:2002',
  DROVER_TEMPORAL_PORT: '2003',
  DROVER_TEMPORAL_UI_PORT: '2004',
  DROVER_TEMPORAL_CLI: '/bin/temporal',
  DROVER_TOKEN: 'operator-token',
  VAST_MANAGER_URL: 'https://drover.example.com',
  AGENT_LLM_BASE_URL: 'http://127.0.0.1:2005/v1',
  AGENT_LLM_MODEL: 'model',
  AGENT_LLM_API_KEY: 'llm-key',
  AGENT_LOG_FILE: '/data/agent.log',
};

const unlisted = `
VAST_API_KEY=live-key
VAST_URL=https://live.example.com
RUNPOD_API_KEY=live-runpod-key
RUNPOD_URL=https://live.example.com/runpod
DATABASE_URL=postgres://drover:live-password@live/drover
CURIO_DB_URL=postgres://reader:live-password@live/curio
DEMAND_URL=https://live.example.com/demand
ALERT_WEBHOOK_URL=https://live.example.com/hook
TEMPORAL_ADDRESS=live:7233
TEMPORAL_NAMESPACE=live
TEMPORAL_API_KEY=live-temporal-key
DROVER_TEMPORAL_UI_URL=https://live.example.com/ui
DROVER_FLEET=live
DROVER_NODE_URL=https://live.example.com/nodes
DROVER_NODE_AUTH=off
DROVER_NODE_ENV_PASSWORD=live-node-secret
DROVER_IMAGE_LOGIN=-u me -p live-login registry.example.com
`;

describe("the demo's environment", () => {
  const plain = () => demoEnvironment(readEnvironment(listed, tempDir()), market);

  it('takes the ports, the token, the LLM and the paths, and still hides their secrets', () => {
    expect(plain()).toMatchObject({
      dataDir: '/data/demo',
      listen: { port: 2001 },
      nodeListen: { host: '127.0.0.1', port: 2002 },
      temporal: { port: 2003, uiPort: 2004, cli: '/bin/temporal' },
      token: 'operator-token',
      managerUrl: 'https://drover.example.com',
      llm: { baseUrl: 'http://127.0.0.1:2005/v1', model: 'model', apiKey: 'llm-key' },
      agentLogFile: '/data/agent.log',
      secrets: ['operator-token', 'llm-key'],
    });
  });

  it('is the same beside the variables of a real fleet', () => {
    expect(demoEnvironment(readEnvironment(listed, tempDir({ '.env': unlisted })), market)).toEqual(plain());
  });

  it('takes nothing that a later version adds to the real environment', () => {
    const real = readEnvironment(listed, tempDir());
    const later = {
      ...real,
      otherMarket: { apiKey: 'new-key' },
      temporal: { ...real.temporal, codecKey: 'new-key' },
      secrets: [...real.secrets, 'new-key'],
    };
    expect(demoEnvironment(later, market)).toEqual(plain());
  });
});
