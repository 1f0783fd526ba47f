import { sendErrand } from '../link/errands.ts';
import type { Command } from './command.ts';
import { keepFindings } from './findings.ts';

export const mcp: Command = {
  name: 'mcp',
  summary: 'Show the MCP servers, or restart one',
  run(invocation, argument) {
    const [isKnown, server = ''] = argument.trim().match(/^(?:status|list|restart\s+([^\s{]+?))?\.?$/i) ?? [];
    if (isKnown === undefined)
      return invocation.reply('/mcp shows the MCP servers, and `/mcp restart NAME` restarts one.');
    if (server && invocation.role === 'viewer')
      return invocation.reply('Restarting a server is for members. Ask an admin.');
    return sendErrand(invocation, 'mcp', server);
  },
  onReport: keepFindings,
};
