import { runNowSignal } from '../../workflows/messages.js';
import type { Singletons } from './singletons.js';

export const askForRun = (singletons: Singletons): Promise<void> => singletons.signalAgent(runNowSignal);
