import type { DroverClient } from 'drover/client';
import type { Whole } from './exports.js';
import type * as Released from './shapes/index.js';

/** What each method of the client answered with. */
export interface Replies {
  overview: Released.Overview;
  demand: Released.Demand;
  snapshot: Released.Snapshot;
  ownLog: Released.LogLine[];
  changes: Released.Changes;
  series: Released.Series;
  config: Released.Settings;
  configSchema: Released.SettingDescription[];
  previewConfig: Released.ConfigPreview;
  setConfig: Released.Settings;
  instances: Released.InstanceView[];
  instance: Released.InstanceView;
  timeline: Released.InstanceEvent[];
  readings: Released.MachineReadings;
  deploy: Released.Deployed;
  kill: { ok: true };
  hold: Released.InstanceView;
  release: Released.InstanceView;
  health: Released.InstanceHealth;
  logs: Released.InstanceLogLine[];
  cuzkStatus: unknown;
  match: Released.InstanceHealth;
  replace: Released.Rollout;
  rollout: Released.Rollout | null;
  cancelRollout: Released.Rollout;
  importFleet: Released.Takeover;
  adopt: Released.Takeover;
  offers: Released.OfferList;
  hosts: Released.HostRecord[];
  badHosts: Released.BadHost[];
  ban: { ok: true };
  unban: { ok: true };
  pause: { ok: true };
  resume: { ok: true };
  alerts: Released.Alert[];
  dismissAlert: { ok: true };
  agent: Released.AgentStatus;
  agentTools: Released.ToolView[];
  agentRuns: Released.AgentRun[];
  conversation: Released.ConversationRun[];
  notifications: Released.AgentNotification[];
  runAgent: Released.AgentRun;
  dryRun: Released.DryRun;
  say: Released.MessageReceipt;
  approvals: Released.Approval[];
  approve: Released.ApprovalReceipt;
  reject: Released.ApprovalReceipt;
  notes: Released.Note[];
  addNote: Released.Note;
  removeNote: { ok: true };
}

type TodaysReplies = { [Method in keyof Replies]: Awaited<ReturnType<DroverClient[Method]>> };

export const asReleased = (replies: TodaysReplies): Replies => replies;
export const withOptionalFields = (replies: Whole<TodaysReplies>): Whole<Replies> => replies;
