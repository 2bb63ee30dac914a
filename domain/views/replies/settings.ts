export interface ConfigPreview {
  changes: { key: string; from: unknown; to: unknown }[];
  /** The machines that would go, `scale_down_delay` after the change. */
  sheds: { uuid: string; label: string; why: string }[];
  /** What the fleet costs once those, and the machines that are leaving already, have gone. */
  dph_after?: number;
  /** Why other machines than those may go in the end, or none. */
  may_change?: string;
}

/** What a change of settings was agreed on. It is refused if that no longer holds. */
export interface Agreement {
  /** Settings, with the values that they must still have. */
  expected?: Record<string, unknown>;
  /** The uuids of the machines that it may shed. */
  sheds?: string[];
}
