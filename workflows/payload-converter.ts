import { DefaultPayloadConverter, type Payload } from '@temporalio/common';

/**
 * Anybody can signal a workflow with bytes that are no JSON. The SDK would fail the workflow task over them, again and
 * again, so they are read as no input at all, which the signal's own check then refuses.
 */
class ForgivingPayloadConverter extends DefaultPayloadConverter {
  override fromPayload<T>(payload: Payload): T {
    try {
      return super.fromPayload(payload);
    } catch {
      return undefined as T;
    }
  }
}

export const payloadConverter = new ForgivingPayloadConverter();
