import { connect } from './connect.js';
import { type JsonOption, print } from './output.js';

export const fleetUnit = async (): Promise<string> => (await connect().config()).unit;

/** `print`, for a text that names the fleet's tasks. */
export async function printInUnit<T>(
  options: JsonOption,
  reply: T,
  describe: (reply: T, unit: string) => string,
): Promise<void> {
  const unit = options.json ? '' : await fleetUnit();
  print(options, reply, () => describe(reply, unit));
}
