import { describeSettings, type SettingDescription } from '../schemas/settings/index.js';
import { inUnit } from '../unit.js';

/** The settings, with their help in the fleet's unit. */
export const settingsHelpIn = (unit: string): SettingDescription[] =>
  describeSettings().map((setting) => ({ ...setting, help: inUnit(unit, setting.help) }));
