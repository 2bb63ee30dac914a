import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { messageOf } from '../domain/errors.js';
import { invalidVariable, type Variables } from './variables.js';

type ConnectionOptions = Pick<ClientConnectConfig['connectionOptions'], 'tls' | 'apiKey' | 'metadata'>;

export interface TemporalConnection {
  /** Null for the embedded server. */
  address: string | null;
  namespace: string;
  /** To spread, beside the address, into `Connection.connect` or `NativeConnection.connect`. */
  connectionOptions: ConnectionOptions;
}

/** Reads the Temporal SDK's standard variables. */
export function temporalConnectionOf(variables: Variables): TemporalConnection {
  const { namespace = 'default', connectionOptions } = loadSdkConfig(variables);
  const { address, tls, apiKey, metadata } = connectionOptions;
  if (apiKey !== undefined) variables.hide(apiKey);
  if (address === undefined) {
    if (!apiKey && !tls) return { address: null, namespace, connectionOptions: {} };
    throw invalidVariable('TEMPORAL_API_KEY and the TEMPORAL_TLS variables need TEMPORAL_ADDRESS, which is not set.');
  }
  if (!/^(\[[\da-f:]+\]|[\w.-]+)(:\d{1,5})?$/i.test(address)) {
    throw invalidVariable('TEMPORAL_ADDRESS must be host:port without a scheme, such as temporal.example.com:7233.');
  }
  return { address, namespace, connectionOptions: { tls, apiKey, metadata } };
}

function loadSdkConfig(variables: Variables): ClientConnectConfig {
  const values = Object.fromEntries(variables.names('TEMPORAL_').map((name) => [name, variables.text(name) ?? '']));
  for (const name of ['TEMPORAL_API_KEY', 'TEMPORAL_TLS_CLIENT_KEY_DATA']) {
    const secret = variables.secret(name);
    if (secret !== null) values[name] = secret;
  }
  // A default profile that was written for other work must not pull a fleet onto its server.
  const disableFile = !('TEMPORAL_PROFILE' in values || 'TEMPORAL_CONFIG_FILE' in values);
  try {
    const home = Object.fromEntries(['HOME', 'XDG_CONFIG_HOME'].flatMap((name) => entryOf(variables, name)));
    return loadClientConnectConfig({ overrideEnvVars: { ...home, ...values }, disableFile });
  } catch (error) {
    const [firstLine] = messageOf(error).split('\n');
    throw invalidVariable(`Cannot use ${Object.keys(values).join(', ')}: ${firstLine}`);
  }
}

function entryOf(variables: Variables, name: string): [string, string][] {
  const value = variables.text(name);
  return value === null ? [] : [[name, value]];
}
