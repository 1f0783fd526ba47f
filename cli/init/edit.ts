// Changes one setting in the text of a file, and leaves every other line as it is.
import { isDeepStrictEqual } from 'node:util';
import { type Document, isCollection, isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import { UserError } from '../../base/log.ts';
import { ASSIGNMENT, parseEnv, plainYaml } from '../config-files.ts';

const STYLE = { lineWidth: 0, flowCollectionPadding: false, verifyAliasOrder: false };

const lineEndOf = (text: string) => text.match(/\r\n?|\n/)?.[0] ?? '\n';
const ended = (text: string, end: string) => (text === '' || text.endsWith(end) ? text : text + end);

function readsAs(line: string, name: string, value: string): boolean {
  try {
    return isDeepStrictEqual(parseEnv(line, ''), { [name]: value });
  } catch {
    return false;
  }
}

/** Of several lines with the name, the last is the one that counts. It keeps its `export` and its comment. */
export function setInEnv(text: string, name: string, value: string): string {
  const lines = text.split(/(?<=\n|\r(?!\n))/);
  const index = lines.findLastIndex((line) => line.trim().match(ASSIGNMENT)?.[1]?.toUpperCase() === name);
  const old = lines[index]?.trimEnd() ?? '';
  const start = old.match(/^\s*export\s+/i)?.[0] ?? '';
  const comment = old.match(/^[^=:]*[=:](?:\s*(?:"[^"]*"|'[^']*')|.*?)(\s+#.*)?$/)?.[1] ?? '';
  const line = [value, `"${value}"`, `'${value}'`]
    .map((written) => `${start}${name}=${written}${comment}`)
    .find((each) => readsAs(each, name, value));
  if (!line) throw new UserError(`The value of ${name} cannot be written on one line of .env. Check it.`);
  const end = lineEndOf(text);
  return index < 0 ? ended(text, end) + line + end : lines.with(index, line + end).join('');
}

function change(document: Document, keys: string[], value: unknown): string {
  const group = keys.slice(0, -1);
  // A heading with nothing below it.
  if (group.length > 0 && !isCollection(document.getIn(group, true))) document.setIn(group, document.createNode({}));
  const old = document.getIn(keys, true);
  const node = document.createNode(value);
  if (isNode(old)) Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore });
  if (isSeq(old) && isSeq(node)) {
    node.flow = old.flow;
    node.items = node.items.map((item) => old.items.find((each) => String(each) === String(item)) ?? item);
  }
  document.setIn(keys, node);
  return document.toString(STYLE);
}

/** Only the top-level entry that holds the value is written anew, unless the file's layout forbids that. */
export function setInYaml(original: string, keys: string[], value: unknown): string {
  const text = ended(plainYaml(original), '\n');
  const document = parseDocument(text);
  const entries = isMap(document.contents) ? document.contents.items : [];
  const entry = entries.find(({ key }) => isScalar(key) && key.value === keys[0]);
  const start = entry?.key.range[0] ?? text.length;
  const end = entry ? text.indexOf('\n', (entry.value ?? entry.key).range[1] - 1) + 1 : text.length;
  const spliced = text.slice(0, start) + change(parseDocument(text.slice(start, end)), keys, value) + text.slice(end);
  const rewritten = change(document, keys, value);
  const result = parseDocument(spliced);
  const isFaithful = result.errors.length === 0 && isDeepStrictEqual(result.toJS(), document.toJS());
  return (isFaithful ? spliced : rewritten).replaceAll('\n', lineEndOf(original));
}
