import { once } from 'node:events';
import { connect, createSecureServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { checkTemporal } from '../../../scripts/doctor/servers.js';
import { readEnvironment } from '../../../workers/environment.js';
import { selfSigned } from '../../support/certificate.js';
import { fleetForTest } from '../../support/fleet.js';
import { privateTemporal } from '../../support/servers.js';

const apiKey = 'temporal-api-key-0123';
const [permissionDenied, unauthenticated] = [7, 16];

/** Fronts a server as a hosted Temporal does: it wants a client certificate and a key, and hides the operator service. */
async function guard(address: string, { key, cert }: { key: Buffer; cert: Buffer }): Promise<string> {
  const upstream = connect(`http://${address}`).on('error', () => {});
  const proxy = createSecureServer({ key, cert, ca: cert, requestCert: true, rejectUnauthorized: true });
  proxy.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const refuse = (status: number): void =>
      stream.resume().respond({ 'content-type': 'application/grpc', 'grpc-status': status }, { endStream: true });
    if (headers.authorization !== `Bearer ${apiKey}`) return refuse(unauthenticated);
    if (headers[':path']?.includes('OperatorService')) return refuse(permissionDenied);

    const call = stream.pipe(upstream.request({ ...headers, ':scheme': 'http' })).on('error', () => stream.destroy());
    let trailers = {};
    stream.on('close', () => call.close()).on('wantTrailers', () => stream.sendTrailers(trailers));
    call.on('trailers', (received) => {
      trailers = received;
    });
    call.on('response', (response) => {
      if (stream.closed) return;
      const isWhole = 'grpc-status' in response;
      stream.respond(response, { endStream: isWhole, waitForTrailers: !isWhole });
      if (isWhole) call.resume();
      else call.pipe(stream);
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    proxy.close();
    upstream.destroy();
  });
  return `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

it('runs a fleet on a Temporal with mutual TLS and an API key, where it may not register search attributes', async () => {
  const temporal = await privateTemporal();
  onTestFinished(temporal.remove);
  const certificate = selfSigned();
  const fleet = await fleetForTest({
    env: {
      TEMPORAL_ADDRESS: await guard(temporal.address, certificate),
      TEMPORAL_API_KEY: apiKey,
      TEMPORAL_TLS_SERVER_NAME: 'localhost',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: certificate.certPath,
      TEMPORAL_TLS_CLIENT_CERT_PATH: certificate.certPath,
      TEMPORAL_TLS_CLIENT_KEY_PATH: certificate.keyPath,
    },
  });

  await fleet.until(await fleet.launch(), 'running');
  expect(fleet.log.join('\n')).toContain('may not register search attributes');

  const doctor = (changes: object) =>
    checkTemporal(readEnvironment({ ...fleet.env, ...changes }, fleet.env.DROVER_DATA_DIR));
  expect(await doctor({})).toMatchObject({ verdict: 'ok' });
  expect((await doctor({ TEMPORAL_API_KEY: 'wrong' })).detail).toContain('Check TEMPORAL_API_KEY');
  expect((await doctor({ TEMPORAL_NAMESPACE: 'none' })).detail).toContain('correct TEMPORAL_NAMESPACE');
  const anonymous = { TEMPORAL_TLS_CLIENT_CERT_PATH: '', TEMPORAL_TLS_CLIENT_KEY_PATH: '' };
  expect((await doctor(anonymous)).detail).toContain('the TEMPORAL_TLS variables');
});
