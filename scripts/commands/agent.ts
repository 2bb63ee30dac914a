import type { Command } from 'commander';
import type { AgentRun, AgentStatus, DryRun, MessageReceipt, Note } from '../../domain/agent/views.js';
import { describeDryRun, describeNotes, describeRun, describeRuns, describeStatus } from '../agent/describe.js';
import type { EvalOptions } from '../agent/evaluate.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

/** Node's fetch gives up on a silent server after 300 seconds. */
const timeoutMs = 295_000;

const readStatus = (): Promise<AgentStatus> => connect().request('GET', '/api/agent');

async function say(words: string[], options: JsonOption & { wait?: string }): Promise<void> {
  const isLlmDown = options.wait === undefined && (await readStatus()).llm?.failing_since != null;
  const body = { text: words.join(' '), wait: options.wait ?? (isLlmDown ? 0 : '4m') };
  const receipt = await connect().request<MessageReceipt>('POST', '/api/agent/message', { body, timeoutMs });
  const why = isLlmDown ? ' The LLM is failing, and reads it when it is back.' : '';
  print(options, receipt, ({ run }) =>
    run === null ? `Your message is stored.${why} The answer will be in: drover agent runs` : describeRun(run),
  );
}

async function run(options: JsonOption & { dryRun?: boolean }): Promise<void> {
  const body = { dry_run: options.dryRun ?? false };
  const ended = await connect().request<AgentRun | DryRun>('POST', '/api/agent/run', { body, timeoutMs });
  print(options, ended, (each) => (each.run === null ? describeDryRun(each) : describeRun(each)));
  if (ended.error !== null && ended.path !== 'planner') process.exitCode = 1;
}

function registerNotes(agent: Command): void {
  clientCommand(agent, 'notes', 'list the notes that are in every prompt').action(async (options: JsonOption) => {
    print(options, await connect().request<Note[]>('GET', '/api/agent/notes'), describeNotes);
  });
  clientCommand(agent, 'note', 'put a note in every prompt')
    .argument('<text...>')
    .option('--for <duration>', 'let it expire, such as 2d')
    .action(async (words: string[], options: JsonOption & { for?: string }) => {
      const body = { text: words.join(' '), expires_in: options.for };
      const note = await connect().request<Note>('POST', '/api/agent/notes', { body });
      print(options, note, ({ id }) => `Noted. Remove it with: drover agent forget ${id}`);
    });
  clientCommand(agent, 'forget', 'remove a note')
    .argument('<id>')
    .action(async (id: string, options: JsonOption) => {
      print(options, await connect().request('DELETE', `/api/agent/notes/${encodeURIComponent(id)}`), () => 'Removed.');
    });
}

export function register(program: Command): void {
  const agent = program.command('agent').description('check on the agent, talk to it, or make it run');
  agent
    .command('status', { isDefault: true })
    .description('when it last ran and why, what is pending, and when it runs next')
    .option('--json', "print the API's reply as JSON")
    .action(async (options: JsonOption) => print(options, await readStatus(), describeStatus));
  clientCommand(agent, 'say', 'tell or ask it something, and print its answer')
    .argument('<text...>')
    .option('--wait <duration>', 'how long to wait for the answer, 4m at most')
    .action(say);
  clientCommand(agent, 'run', 'make it run now')
    .option('--dry-run', 'show the prompt, the reply and what would happen, and change nothing')
    .action(run);
  clientCommand(agent, 'runs', 'list its last runs')
    .option('-n, --limit <count>', 'how many', '20')
    .action(async (options: JsonOption & { limit: string }) => {
      const query = { limit: options.limit };
      print(options, await connect().request<AgentRun[]>('GET', '/api/agent/runs', { query }), describeRuns);
    });
  registerNotes(agent);
  agent
    .command('eval')
    .description('score the configured LLM on made-up situations, without touching a fleet')
    .argument('[situation...]', 'play only these')
    .option('--extra-body <json>', 'extra request fields, as the setting llm_extra_body')
    .option('--timeout <duration>', 'the longest wait for one reply, as the setting llm_timeout')
    .option('--json', 'print the results as JSON')
    .action(async (names: string[], options: EvalOptions) => {
      await (await import('../agent/evaluate.js')).evaluate(names, options);
    });
}
