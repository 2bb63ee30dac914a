import { setTimeout as sleep } from 'node:timers/promises';
import {
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';

/**
 * Finds a connection that has gone silent in 20 s, where the SDK's defaults take 45. Temporal ends a connection that
 * pings more often.
 */
export const keepAlive = { interval: 10_000, timeout: 10_000 };

const channelArgs = {
  'grpc.keepalive_time_ms': keepAlive.interval,
  'grpc.keepalive_timeout_ms': keepAlive.timeout,
  // By default the wait between two attempts grows to two minutes, and so would the end of a long outage.
  'grpc.max_reconnect_backoff_ms': 5000,
};

/**
 * A connection that may be closed while calls are in flight. The SDK's own would retry them from a timer on the closed
 * channel, which throws where nothing can catch it.
 */
export async function connectTemporal(
  options: ConnectionOptions,
): Promise<{ connection: Connection; close(): Promise<void> }> {
  const usual = defaultGrpcRetryOptions();
  let [isClosing, lastRetryMs] = [false, 0];
  const retries = makeGrpcRetryInterceptor({
    retryableDecider: (attempt, status) => !isClosing && usual.retryableDecider(attempt, status),
    delayFunction(attempt, status) {
      const delayMs = usual.delayFunction(attempt, status);
      lastRetryMs = Math.max(lastRetryMs, performance.now() + delayMs);
      return delayMs;
    },
  });
  const connection = await Connection.connect({ ...options, channelArgs, interceptors: [retries] });
  return {
    connection,
    async close() {
      isClosing = true;
      await sleep(Math.max(0, lastRetryMs - performance.now()) + 10);
      await connection.close();
    },
  };
}
