import { UserError } from '../../base/log.ts';
import type { Command } from './command.ts';

/** For a command that shares its logic with the API. That logic refuses by throwing a `UserError`, before it writes. */
export const replyingToRefusals =
  (run: Command['run']): Command['run'] =>
  async (invocation, argument) => {
    try {
      await run(invocation, argument);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      invocation.reply(error.message);
    }
  };
