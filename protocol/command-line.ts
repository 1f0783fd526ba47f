const COMMAND_LINE = /^\/([a-z][\w:-]{0,63})(?:@\w+)?[.!]?(?:\s+([\s\S]*))?$/i;

/** Nothing, for text that is not shaped like a command. A path such as `/etc/hosts` is not. */
export function readCommandLine(text: string): { name: string; argument: string } | undefined {
  const [, name, argument = ''] = text.match(COMMAND_LINE) ?? [];
  return name ? { name: name.toLowerCase(), argument } : undefined;
}

/** Phones curl quotes and join hyphens as one types. For arguments that are code or names, never for prose. */
export const straighten = (text: string) =>
  text
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/(?<!\S)[—–](?=\w)/g, '--');

/** As one word of a shell command, whatever it holds. */
export const singleQuoted = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;
