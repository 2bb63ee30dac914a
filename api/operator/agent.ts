import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { approvalStates } from '../../domain/agent/views.js';
import { decision, messageText } from '../../domain/schemas/agent.js';
import { durationIn } from '../../domain/schemas/values.js';
import { approve, reject } from '../../operations/agent/approvals.js';
import { dryRun } from '../../operations/agent/dry-run.js';
import { addNote, listNotes, removeNote } from '../../operations/agent/notes.js';
import { callFromOutside } from '../../operations/agent/outside-calls.js';
import { runNow, say } from '../../operations/agent/requests.js';
import { noteInput } from '../../operations/agent/tools/acting.js';
import { toolViews } from '../../operations/agent/tools/index.js';
import {
  agentStatus,
  listApprovals,
  listNotifications,
  listRuns,
  readConversation,
} from '../../operations/agent/views.js';
import type { Context } from '../../operations/context.js';
import { flag, id, page, sheds } from '../schemas.js';
import { ok, type Server } from '../server.js';
import { looks } from './access.js';

/** Aborts when the caller hangs up, so that nothing goes on waiting, or asking the LLM, for nobody. */
function whileWanted(reply: FastifyReply): AbortSignal {
  const controller = new AbortController();
  reply.raw.once('close', () => controller.abort());
  return controller.signal;
}

function reportRoutes(server: Server, ctx: Context): void {
  server.get('/api/agent', { ...looks, schema: { summary: 'The last run, the next, and what is pending' } }, () =>
    agentStatus(ctx),
  );

  server.get('/api/agent/tools', { ...looks, schema: { summary: "The agent's tools" } }, async () => toolViews);

  server.get('/api/agent/runs', { ...looks, schema: { summary: 'Ended runs', querystring: page } }, ({ query }) =>
    listRuns(ctx, query),
  );

  server.get(
    '/api/agent/conversation',
    { ...looks, schema: { summary: 'Runs with their notifications and messages', querystring: page } },
    ({ query }) => readConversation(ctx, query),
  );

  server.get(
    '/api/agent/notifications',
    {
      ...looks,
      schema: { summary: 'Notifications, pending and consumed', querystring: page.extend({ pending: flag }) },
    },
    ({ query }) => listNotifications(ctx, query),
  );
}

function requestRoutes(server: Server): void {
  const runBody = z.strictObject({ dry_run: z.boolean({ error: 'must be true or false' }).default(false) });
  server.post(
    '/api/agent/run',
    { schema: { summary: 'Run now, or show what a run would do', body: runBody } },
    ({ acting, body }, reply) => (body.dry_run ? dryRun : runNow)(acting, whileWanted(reply)),
  );

  const messageBody = z.strictObject({ text: messageText, wait: durationIn({ min: 0, max: 600 }).default(0) });
  server.post(
    '/api/agent/message',
    { schema: { summary: 'Tell the agent something, and wait this long for its answer', body: messageBody } },
    ({ acting, body }, reply) => say(acting, body.text, body.wait, whileWanted(reply)),
  );
}

function toolRoutes(server: Server): void {
  const onlyLooks = {
    unless: 'with a tool that acts',
    changes: true,
    when: ({ name }: { name?: unknown }) => !toolViews.some((tool) => tool.name === name && tool.read_only),
  } as const;
  const schema = {
    summary: "Call one of the agent's tools, within the guard and autonomy",
    params: z.object({ name: z.string() }),
    body: z.record(z.string(), z.unknown(), { error: "must be an object of the tool's arguments" }),
  };
  server.post('/api/tools/:name', { config: { onlyLooks }, schema }, ({ acting, params, body, isReadOnly }) =>
    callFromOutside(acting, { name: params.name, arguments: body }, { mayOnlyLook: isReadOnly }),
  );
}

function approvalRoutes(server: Server, ctx: Context): void {
  const state = z.enum(approvalStates, { error: `must be one of ${approvalStates.join(', ')}` }).optional();
  server.get(
    '/api/agent/approvals',
    {
      ...looks,
      schema: { summary: 'What the agent has put to the operator', querystring: page.extend({ state, decided: flag }) },
    },
    ({ query }) => listApprovals(ctx, query),
  );

  server.post(
    '/api/agent/approve',
    {
      schema: { summary: 'Carry out what waits for approval, within the limits', body: z.strictObject({ id, sheds }) },
    },
    async ({ acting, body }) => ({ ...ok, approval: await approve(acting, body.id, body.sheds) }),
  );

  server.post(
    '/api/agent/reject',
    { schema: { summary: 'Turn down what waits for approval', body: decision } },
    async ({ acting, body }) => ({ ...ok, approval: await reject(acting, body.id, body.reason) }),
  );
}

function noteRoutes(server: Server, ctx: Context): void {
  server.get('/api/agent/notes', { ...looks, schema: { summary: 'The notes that are in every prompt' } }, () =>
    listNotes(ctx),
  );

  const body = z.strictObject({ text: noteInput, expires_in: durationIn({ min: 0.1, max: 3650 * 86_400 }).optional() });
  server.post('/api/agent/notes', { schema: { summary: 'Add a note', body } }, (request) =>
    addNote(request.acting, { text: request.body.text, run: null, seconds: request.body.expires_in ?? null }),
  );

  server.delete(
    '/api/agent/notes/:id',
    { schema: { summary: 'Remove a note', params: z.object({ id }) } },
    async ({ acting, params }) => {
      await removeNote(acting, params.id);
      return ok;
    },
  );
}

export function agentRoutes(server: Server, ctx: Context): void {
  for (const add of [reportRoutes, requestRoutes, toolRoutes, approvalRoutes, noteRoutes]) add(server, ctx);
}
