import type { Settings } from '../schemas/settings/index.js';

export type NodeTls = 'off' | 'self';

/** The key that a new machine would trust. A variable of drover's environment outranks the setting `env`. */
export const nodePin = (nodeEnv: Record<string, string>, { env }: Settings): string | undefined =>
  nodeEnv.DROVER_NODE_PIN ?? env.DROVER_NODE_PIN;

/** Says what to do about a pin in the settings that is not drover's own. */
export const pinConflict = (tls: NodeTls, { env }: Settings): string | false =>
  tls === 'self' &&
  env.DROVER_NODE_PIN !== undefined &&
  'The setting env has DROVER_NODE_PIN, but with DROVER_NODE_TLS=self drover pins its own key. Remove one of them';
