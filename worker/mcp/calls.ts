// The tools through which a model, or a person's command, reaches a server. Each call is an `mcp` access.
import { z } from 'zod';
import type { Redactor } from '../../base/redact.ts';
import type { Turn } from '../engine.ts';
import { defineTool, type Prepared, type Tool, ToolError } from '../tools/tool.ts';
import { type ListedTool, listAll, Prose, type Send } from './catalog.ts';
import { outputOf, Part } from './content.ts';
import { qualifiedName } from './names.ts';
import type { Servers } from './servers.ts';

const Arguments = z.record(z.string(), z.unknown());
const Content = z.array(Part).catch([]);
const ToolResult = z.object({
  content: Content,
  structuredContent: z.unknown().optional(),
  isError: z.boolean().catch(false),
});
const ReadResult = z.object({ contents: Content });
const PromptResult = z.object({ messages: z.array(z.object({ role: z.string(), content: Part })) });
const Resource = z
  .object({ uri: z.string().optional(), uriTemplate: z.string().optional(), name: Prose, description: Prose })
  .transform(({ uri, uriTemplate, name, description }) =>
    [uri ?? uriTemplate, name, description].filter(Boolean).join(' – '),
  );

function holds(text: string | undefined, value: unknown): boolean {
  try {
    return JSON.stringify(JSON.parse(text ?? '')) === JSON.stringify(value);
  } catch {
    return false;
  }
}

export function callTools(servers: Servers, redactor: Redactor) {
  async function prepared(
    turn: Turn,
    { server, tool, input }: { server: string; tool: string; input: unknown },
    run: (send: Send) => ReturnType<Prepared['run']>,
  ): Promise<Prepared> {
    const names = (await servers.offerings(turn)).map((offering) => offering.server);
    if (!names.includes(server))
      throw new ToolError(`There is no MCP server named ${server}. There are: ${names.join(', ')}.`);
    return {
      access: { kind: 'mcp', server, tool, input },
      activity: `Using ${tool} on ${server}`,
      run: () => run((method, params) => servers.request(turn, server, method, params)),
    };
  }

  const toolOf = (server: string, { name, description, inputSchema, realNames }: ListedTool): Tool =>
    defineTool({
      name: qualifiedName(server, name),
      description: description || name,
      input: Arguments,
      inputSchema,
      prepare(given, turn) {
        const real = new Map(realNames);
        const input = Object.fromEntries(Object.entries(given).map(([key, value]) => [real.get(key) ?? key, value]));
        return prepared(turn, { server, tool: name, input }, async (send) => {
          const { content, structuredContent, isError } = ToolResult.parse(
            await send('tools/call', { name, arguments: input }),
          );
          // Most servers repeat it as text.
          if (structuredContent && !content.some(({ text }) => holds(text, structuredContent)))
            content.push({ text: JSON.stringify(structuredContent) });
          if (isError) throw new ToolError((await outputOf(turn, content, redactor, 0)).text);
          return outputOf(turn, content, redactor);
        });
      },
    });

  const resourcesOf = (names: string[]): Tool =>
    defineTool({
      name: 'mcp_resources',
      description: `Lists an MCP server's resources, or with uri reads one. Servers: ${names.join(', ')}.`,
      input: z.object({ server: z.string(), uri: z.string().optional() }),
      prepare: ({ server, uri }, turn) =>
        prepared(turn, { server, tool: uri ? 'resources-read' : 'resources-list', input: { uri } }, async (send) => {
          if (uri) return outputOf(turn, ReadResult.parse(await send('resources/read', { uri })).contents, redactor);
          const listed = await listAll(send, 'resources/list', 'resources', Resource);
          // Templates are optional, and a server without them may not know the method.
          const templates = await listAll(send, 'resources/templates/list', 'resourceTemplates', Resource).catch(
            () => [],
          );
          return outputOf(turn, [{ text: [...listed, ...templates].join('\n') }], redactor);
        }),
    });

  /** Never offered to the model. */
  const getPrompt: Tool = defineTool({
    name: 'mcp_prompt',
    description: 'Fetches a prompt that a person has asked for.',
    input: z.object({ server: z.string(), name: z.string(), arguments: Arguments }),
    prepare: ({ server, ...input }, turn) =>
      prepared(turn, { server, tool: 'prompts-get', input }, async (send) => {
        const { messages } = PromptResult.parse(await send('prompts/get', input));
        const isDialogue = messages.some(({ role }) => role !== 'user');
        const parts = messages.flatMap(({ role, content }) =>
          isDialogue ? [{ text: `[${role}]` }, content] : content,
        );
        return outputOf(turn, parts, redactor, 0);
      }),
  });

  return { toolOf, resourcesOf, getPrompt };
}
