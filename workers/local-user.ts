import { hostname } from 'node:os';

/** Who runs a command that writes to the database itself, without a token to go by. */
export const localUser = (): string =>
  `${process.env.SUDO_USER ?? process.env.USER ?? process.getuid?.()}@${hostname()}`;
