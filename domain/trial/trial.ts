import type { Instance } from '../instance/instance.js';
import type { Spec } from '../instance/spec.js';
import type { Settings } from '../schemas/settings/index.js';

// A trial is the rental of `drover doctor --rent`: one held machine, taken through its life on stand-in commands.

/** Its `launched_by`. */
export const trialLauncher = 'doctor';

export const isTrial = ({ launched_by }: { launched_by: string }): boolean => launched_by === trialLauncher;

/** With this variable set, the runner logs what `runner/trial.sh` finds. */
export const trialVariable = 'DROVER_TRIAL';

/** What a trial's log lines begin with, after `trial: `. */
export const marks = { variable: 'variable', ownKey: 'own-key', step: 'step', signal: 'signal' } as const;

/** They download nothing. The benchmark is left out, so any machine passes. */
export const standIns = {
  params_command: `echo 'trial: ${marks.step} params'`,
  bench_command: null,
  run_command: `trap 'echo "trial: ${marks.signal} TERM"; exit 0' TERM\nwhile :; do sleep 1 & wait; done`,
  onstart: null,
} satisfies Partial<Spec>;

/** From the launch until the machine is killed, however far it has come. The stand-ins take seconds. */
export const trialSeconds = ({ load_timeout }: Settings): number => load_timeout + Math.min(load_timeout, 300);

/** The time that the command then allows for the destroy. */
export const destroySeconds = 120;

/** What the planner may know of a trial: that it takes money, and nothing about its host or how machines start. */
export const withoutLessons = (instance: Instance): Instance => ({
  ...instance,
  running_at: null,
  bench_rate: null,
  observed_rate: null,
  kill_cause: instance.kill_cause && 'manual',
  blameless: true,
});

/** A trial before it is agreed to. */
export interface TrialQuote {
  market: string;
  offer_id: number | string;
  description: string;
  dph: number;
  /** The longest that it takes, the destroy included. */
  seconds: number;
  /** Its price for that time. Pulling the image costs `download_usd_per_gb` on top. */
  most_usd: number;
  download_usd_per_gb: number;
}

export interface TrialCheck {
  check: string;
  /** `skipped` was never reached, because of an earlier failure. */
  verdict: 'ok' | 'warning' | 'failed' | 'skipped' | 'pending';
  detail: string;
}

/** It holds no secret, no variable's value and no address. */
export interface TrialReport {
  uuid: string;
  label: string;
  market: string;
  description: string;
  /** Its machine is confirmed gone, or was never rented. */
  ended: boolean;
  /** When it should have ended at the latest. */
  ends_by: string;
  checks: TrialCheck[];
  cost_usd: number;
}
