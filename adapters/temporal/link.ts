import { type Client, isGrpcServiceError, ServiceError, WorkflowNotFoundError } from '@temporalio/client';
import { DroverError, messageOf } from '../../domain/errors.js';
import type { TemporalNames } from './names.js';

/** One fleet's way to Temporal. */
export interface TemporalLink {
  client: Client;
  names: TemporalNames;
}

/** Runs client calls under a deadline. A server that is away becomes an `unavailable` DroverError. */
export async function callTemporal<T>(
  { client }: TemporalLink,
  call: () => Promise<T>,
  timeoutMs = 10_000,
): Promise<T> {
  try {
    return await client.withDeadline(Date.now() + timeoutMs, call);
  } catch (error) {
    if (!(error instanceof ServiceError) && !isGrpcServiceError(error)) throw error;
    throw new DroverError('unavailable', `Temporal did not answer: ${messageOf(error.cause ?? error)}`);
  }
}

/** Null when the workflow does not exist or has closed. */
export async function unlessGone<T>(call: Promise<T>): Promise<T | null> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return null;
    throw error;
  }
}

export async function pingTemporal(link: TemporalLink): Promise<void> {
  await callTemporal(link, () => link.client.workflowService.getSystemInfo({}), 3000);
}
