// Short ways to declare a subcommand.

import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { UserError } from '../../base/log.ts';
import { MissingName } from '../../protocol/api/paths.ts';
import { visible } from '../../protocol/markdown.ts';
import { nearMiss } from '../../protocol/suggest.ts';
import { type Outcome, safeJson } from './output.ts';

/** The API names its own routes, where this has commands. */
const forShell = (message: string) =>
  message.replace(
    /GET \/api\/v1\/(bindings|[a-z]+)/g,
    (_, noun) => `“patchbay admin ${noun === 'bindings' ? 'repos bindings' : noun}”`,
  );

/** An action that prints what `act` returns. `act` gets the command's arguments, and then its options. */
export function printing<Given extends unknown[]>(act: (...given: Given) => Promise<Outcome>) {
  return async function (this: Command, ...given: Given) {
    try {
      const { data, text, unwell } = await act(...given);
      console.log(this.optsWithGlobals().json ? safeJson(data) : visible(text));
      if (unwell) process.exitCode = 1;
    } catch (error) {
      const isForUser = error instanceof UserError || error instanceof MissingName;
      throw isForUser ? new UserError(visible(forShell(error.message))) : error;
    }
  };
}

/** A noun that by itself lists its things. Returns it, and the command that does the listing. */
export function noun(admin: Command, name: string, summary: string): [Command, Command] {
  const parent = admin.command(name).description(summary);
  const list = parent
    .command('list', { isDefault: true })
    .description('list them (the default)')
    .allowExcessArguments();
  list.hook('preAction', ({ args: [typed] }) => {
    if (typed === undefined) return;
    const meant = nearMiss(
      typed,
      parent.commands.map((verb) => verb.name()),
    );
    parent.error(`error: unknown command '${visible(typed)}'${meant ? `\n(Did you mean ${meant}?)` : ''}`);
  });
  return [parent, list];
}

function oneOf(choices: readonly string[], typed: string): string {
  const chosen = choices.find((choice) => choice.toLowerCase() === typed.toLowerCase());
  if (!chosen) throw new InvalidArgumentError(`Choose one of ${choices.join(', ')}.`);
  return chosen;
}

/** These two take their choices in any letter case. */
export const choiceArgument = (name: string, summary: string, choices: readonly string[]) =>
  new Argument(name, summary).choices(choices).argParser((typed) => oneOf(choices, typed));

export const choiceOption = (flags: string, summary: string, choices: readonly string[]) =>
  new Option(flags, summary).choices(choices).argParser((typed) => oneOf(choices, typed));

export function count(typed: string): number {
  if (!/^[1-9]\d{0,8}$/.test(typed)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(typed);
}

/** An option that was given as "" clears its field. */
export const clearable = (typed: string | undefined) => (typed === '' ? null : typed);

export const ON_OFF = ['on', 'off'];
export const isOn = (typed: string | undefined) => (typed === undefined ? undefined : typed === 'on');
