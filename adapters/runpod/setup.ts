import { messageOf } from '../../domain/errors.js';
import type { RentOrder } from '../../domain/market/provider.js';
import { splitEnv } from './create-body.js';
import { words } from './names.js';
import { loginFor } from './registry.js';

/** What every create carries. */
export type Setup = Pick<RentOrder, 'env' | 'imageLogin'> & { image: string | null };

export interface SetupProblem {
  /** No machine could be rented, or none would work as it should. */
  isFatal: boolean;
  text: string;
}

function problemOf(check: () => SetupProblem | null): SetupProblem | null {
  try {
    return check();
  } catch (error) {
    return { isFatal: true, text: `${messageOf(error)}.` };
  }
}

/** What RunPod would refuse or pass over, found without a call. */
export function setupProblems({ env, image, imageLogin }: Setup): SetupProblem[] {
  const ownKey = `${words.keyVariable} is passed to machines, but that is the name of a pod's own key. Give it another name.`;
  const unusedLogin = `DROVER_IMAGE_LOGIN is for another registry than the image's, so RunPod does not get it. End it with the image's registry, unless the image is public.`;
  return [
    problemOf(() => (words.keyVariable in splitEnv(env).env ? { isFatal: true, text: ownKey } : null)),
    problemOf(() =>
      image !== null && imageLogin !== null && loginFor({ image, imageLogin }) === null
        ? { isFatal: false, text: unusedLogin }
        : null,
    ),
  ].filter((problem) => problem !== null);
}
