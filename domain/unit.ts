/** The `unit` setting as people read it. */
export interface UnitWords {
  one: string;
  many: string;
}

export const unitWords = (unit: string): UnitWords => ({ one: unit, many: `${unit}s` });
