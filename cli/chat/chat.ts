// `patchbay chat`: a terminal as one more chat surface of a running gateway.
import { codeOf, UserError } from '../../base/log.ts';
import { findGateway } from '../api-client.ts';
import { INTERRUPTED } from '../exit-codes.ts';
import { homePath } from '../home.ts';
import { commandLine } from '../invocation.ts';
import { ChatClient, type ChatResult } from './client.ts';
import { readStdin } from './stdin.ts';
import { Terminal } from './terminal.ts';

export interface ChatOptions {
  print?: string;
  session?: string;
  repo?: string;
}

const EXIT_CODES: Partial<Record<ChatResult['status'], number>> = { failed: 1, stopped: INTERRUPTED, waiting: 3 };

export async function chat(options: ChatOptions): Promise<number> {
  const home = homePath(process.env);
  const client = await connect(home, options);
  const interactive = Boolean(process.stdin.isTTY && process.stderr.isTTY);
  const oneShot = options.print !== undefined || !interactive;
  const text = oneShot ? await oneMessage(options) : '';
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

  const terminal = new Terminal(client, { interactive });
  const ending = oneShot ? terminal.send(text ? { text } : undefined) : terminal.converse();
  const result = await ending.finally(() => terminal.close());
  if (!result) return 0;
  const lead = result.approval ? 'This waits for an approval. Answer it in a terminal with' : 'Go on with';
  terminal.screen.farewell(`${lead}: ${commandLine(home, `chat --session ${result.sessionId}`)}`);
  return oneShot ? (EXIT_CODES[result.status] ?? 0) : 0;
}

async function oneMessage({ print, session }: ChatOptions): Promise<string> {
  const optional = Boolean(print || session);
  const piped = optional && process.stdin.isTTY ? '' : await readStdin({ optional });
  const text = [print, piped].filter((part) => part?.trim()).join('\n\n');
  if (!text && !session) throw new UserError('There is no message to send. Give one with -p "…", or pipe one in.');
  return text;
}

async function connect(home: string, { session, repo }: ChatOptions): Promise<ChatClient> {
  const client = new ChatClient({ ...(await findGateway(home)), repo }, session);
  await client.check();
  return client;
}
