import { defaultPayloadConverter, type Payload } from '@temporalio/common';

// Anybody can signal a workflow, with any name and any bytes, and a signal cannot be refused. The SDK would fail the
// workflow's task over some of them, again and again. So a signal is screened before the SDK decodes it. Activity
// results and carried state are drover's own, and are not screened: an error in those must show.

interface RawSignal {
  signalName?: string | null;
  input?: Payload[] | null;
}

/** Far more than any input needs, and far less than overflows the stack when it is written out again. */
const deepestNesting = 64;
const reservedPrefix = '__temporal_';

/** What a handler gets in place of an input that could not be read. */
interface Unreadable {
  unreadable_input: string;
}

/** Why the input could not be read, or null for one that could. */
export function whyUnreadable(input: unknown): string | null {
  const why = (input as Partial<Unreadable> | null | undefined)?.unreadable_input;
  return typeof why === 'string' ? why.slice(0, 100) : null;
}

function isTooDeep(value: unknown): boolean {
  let level = [value];
  for (let depth = 0; depth <= deepestNesting; depth++) {
    level = level.flatMap((each) => (typeof each === 'object' && each !== null ? Object.values(each) : []));
    if (level.length === 0) return false;
  }
  return true;
}

function screenPayload(payload: Payload): Payload {
  const unreadable = (why: string): Payload =>
    defaultPayloadConverter.toPayload({ unreadable_input: why } satisfies Unreadable);
  try {
    const value = defaultPayloadConverter.fromPayload(payload);
    if (ArrayBuffer.isView(value)) return unreadable('its input must be JSON, not bytes');
    return isTooDeep(value) ? unreadable(`its input is nested more than ${deepestNesting} deep`) : payload;
  } catch {
    return unreadable('its input is not JSON');
  }
}

/** The same signal, under a name and with inputs that no workflow fails on. */
export function screenSignal({ signalName, input }: RawSignal): { signalName: string; input: Payload[] } {
  const name = signalName ?? '';
  return {
    signalName: name.startsWith(reservedPrefix) ? `reserved ${name}` : name,
    // No signal takes more than one input, and a second is enough to refuse it by.
    input: (input ?? []).slice(0, 2).map(screenPayload),
  };
}
