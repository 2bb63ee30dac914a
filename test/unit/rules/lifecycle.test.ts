import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { deadlineMs } from '../../../domain/instance/deadline.js';
import {
  isTimed,
  mayMove,
  rankOf,
  ruleOnStep,
  stages,
  startStages,
  states,
} from '../../../domain/instance/lifecycle.js';
import { hourMs } from '../../../domain/time.js';
import { hoursAgo, nowMs, seeded, settingsWith } from '../../support/rules.js';

const steps = Object.values(stages).map((stage) => stage.report);

describe('the lifecycle', () => {
  it('passes through every state in order, whatever a machine reports', () => {
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...steps), { maxLength: 60, size: 'max' }), (reports) => {
        const visited = ['loading'];
        for (const step of reports) {
          const state = visited.at(-1);
          const ruling = ruleOnStep(state, step);
          if (ruling.kind !== 'advance') continue;
          expect(mayMove(state, ruling.to)).toBe(true);
          expect(ruleOnStep(ruling.to, step).kind).toBe('repeated');
          visited.push(ruling.to);
        }
        expect(visited).toEqual([...startStages, 'running'].slice(0, visited.length));
      }),
      seeded,
    );
  });

  it('lets any state but killed be killed, and none go back but through an interruption', () => {
    for (const from of states) {
      expect(mayMove(from, 'killed')).toBe(from !== 'killed');
      const isInterrupted = ['parked', 'outbid', 'resuming'].includes(from);
      expect(states.some((to) => rankOf(to) <= rankOf(from) && mayMove(from, to))).toBe(isInterrupted);
    }
  });

  it('has a timer in every live state but running', () => {
    expect(states.filter((state) => !isTimed(state))).toEqual(['running', 'killed']);
  });
});

describe('a deadline', () => {
  const loading = {
    state: 'loading',
    state_since: hoursAgo(2),
    create_sent_at: null,
    held_until: null,
    extended_until: null,
  };
  const settings = settingsWith({ load_timeout: 3600, drain_timeout: 3600 });

  it('runs from the rental, however long the create waited for its turn', () => {
    expect(deadlineMs({ ...loading, create_sent_at: hoursAgo(0.5) }, settings)).toBe(nowMs + 0.5 * hourMs);
  });

  it('waits for a hold, except while draining', () => {
    expect(deadlineMs({ ...loading, held_until: hoursAgo(-4) }, settings)).toBe(nowMs + 4 * hourMs);
    expect(deadlineMs({ ...loading, state: 'draining', held_until: hoursAgo(-4) }, settings)).toBe(nowMs - hourMs);
  });
});
