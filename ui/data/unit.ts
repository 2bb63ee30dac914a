import type { Settings } from '../../domain/schemas/settings/index.js';
import { type UnitWords, unitWords } from '../../domain/unit.js';
import { queryClient } from './changes.js';
import { useSettings } from './queries.js';

/** Stands in while the settings cannot be read. */
const neutralUnit = 'task';

export const useUnit = (): UnitWords => unitWords(useSettings().data?.unit ?? neutralUnit);

/** For a dialog, which is made outside any component. */
export const currentUnit = (): UnitWords =>
  unitWords(queryClient.getQueryData<Settings>(['settings'])?.unit ?? neutralUnit);
