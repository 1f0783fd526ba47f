// `/http`: one request that a person wrote, with no model call. It is judged as a fetch of its URL.
import { deadline, SECOND_MS } from '../../base/clock.ts';
import { codeBlock, inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import { HTTP_USAGE, HttpCall, readHttpCall } from '../../protocol/schedules.ts';
import { type Turn, Waiting } from '../engine.ts';
import type { Extension, Parts, TurnCommand } from '../extension.ts';
import { withoutAdvice } from '../permissions/advice.ts';
import { cutLine, defineTool, ToolError } from '../tools/tool.ts';
import { bodyOf, whyFetchFailed } from '../tools/web/http.ts';

const REQUEST_MS = 30 * SECOND_MS;
const SHOWN_CHARS = 3000;

async function send({ method, url, body }: HttpCall, privateHosts: string[], signal: AbortSignal) {
  const { fetchChecked } = await import('../tools/web/download.ts');
  const type = /^[{[]/.test(body) ? 'application/json' : 'text/plain; charset=utf-8';
  const request = body ? { method, body, headers: { 'content-type': type } } : { method };
  return fetchChecked(new URL(url), request, { privateHosts, signal }, async (response) => ({
    status: response.status,
    text: (await bodyOf(response)).toString(),
  }));
}

export function httpCommand({ agent, config, redactor }: Parts): Extension {
  /** The tool is there only while the command runs, so a model cannot call it. */
  const calling = new WeakSet<Turn>();

  const tool = defineTool({
    name: 'http',
    description: 'Send one HTTP request.',
    input: HttpCall,
    async prepare(call, turn) {
      async function run() {
        const { status, text } = await send(call, config.fetchPrivateHosts, deadline(REQUEST_MS, turn.signal)).catch(
          (error) => {
            throw error instanceof ToolError ? error : new ToolError(`It failed: ${whyFetchFailed(error)}.`);
          },
        );
        const result = `HTTP ${status}\n${cutLine(redactor.text(text), SHOWN_CHARS)}`.trim();
        if (status >= 300) throw new ToolError(result);
        return result;
      }
      return { access: { kind: 'fetch', url: new URL(call.url).href }, activity: `Calling ${call.url}`, run };
    },
  });

  async function carryOut(turn: Turn, input: HttpCall, inputId: number) {
    calling.add(turn);
    try {
      return await agent.callTool(turn, { id: `call_http${inputId}`, name: tool.name, input });
    } catch (error) {
      if (!(error instanceof Waiting && error.ask.kind === 'tool')) throw error;
      // The card for a fetch would hide the method and the body.
      const detail = { language: '', text: `${input.method} ${error.ask.detail.text}\n\n${input.body}`.trim() };
      throw new Waiting({ ...error.ask, title: 'Send this request?', detail });
    } finally {
      calling.delete(turn);
    }
  }

  const command: TurnCommand = {
    name: 'http',
    async run(turn, argument, { inputId }) {
      const call = readHttpCall(argument);
      let user = HTTP_USAGE;
      if (call) {
        const { outcome, text } = await carryOut(turn, call, inputId);
        const shown = inlineCode(shorten(`${call.method} ${call.url}`, 200));
        const refusal = `I did not send ${shown}. ${literal(withoutAdvice(text))}`;
        user = outcome === 'denied' ? refusal : `${shown}\n\n${codeBlock(text)}`;
      }
      turn.record({ type: 'notice', user });
      return null;
    },
  };

  return {
    advertised: [{ name: command.name, summary: 'Send one HTTP request: /http GET URL' }],
    commands: () => [command],
    findTool: (turn, name) => (name === tool.name && calling.has(turn) ? tool : undefined),
  };
}
