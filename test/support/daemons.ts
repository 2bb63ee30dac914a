import { existsSync, readFileSync } from 'node:fs';

/** A command that leaves a process with no session, variable or folder of its own, and adds its id to `pidFile`. */
export const daemonise = (pidFile: string): string =>
  `(cd /; env -i setsid sh -c 'trap "" HUP INT TERM; echo $$ >>${pidFile}; exec sleep 600' &)`;

export const pidsIn = (pidFile: string): string[] =>
  existsSync(pidFile) ? readFileSync(pidFile, 'utf8').split('\n').filter(Boolean) : [];

export function isAlive(pid: string): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
