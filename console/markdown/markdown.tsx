// Markdown as React elements. No part of the source is ever read as HTML, and no picture in it is fetched.
import { decodeHTMLStrict } from 'entities/decode';
import { Square, SquareCheck } from 'lucide-react';
import type { MarkedToken, Token, Tokens } from 'marked';
import { createElement, Fragment, memo, type ReactNode } from 'react';
import { type Emphasis, isAccidental, lex, SAFE_URL, TooTangled } from '../../protocol/lexer/lex.ts';
import { Code } from '../ui/code.tsx';
import { Source } from './source.tsx';

/** Passed as arguments, children need no keys. A list too long for one call's arguments is passed in pieces. */
const MAX_ARGUMENTS = 1000;
function all(children: ReactNode[]): ReactNode {
  if (children.length <= MAX_ARGUMENTS) return createElement(Fragment, null, ...children);
  return all([all(children.slice(0, children.length >> 1)), all(children.slice(children.length >> 1))]);
}

const render = (tokens: Token[]) =>
  all((tokens as MarkedToken[]).map((token, index) => elementOf(token, tokens[index - 1]?.raw.at(-1) ?? '')));

function elementOf(token: MarkedToken, charBefore: string): ReactNode {
  switch (token.type) {
    case 'paragraph':
      return <p>{render(token.tokens)}</p>;
    case 'heading':
      // The page's own headings take the first two levels.
      return createElement(`h${Math.min(6, token.depth + 2)}`, null, render(token.tokens));
    case 'code':
      return <Source text={token.text} language={token.lang} />;
    case 'blockquote':
      return <blockquote>{render(token.tokens)}</blockquote>;
    case 'list': {
      const items = all(token.items.map(listItem));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'checkbox':
      return token.checked ? <SquareCheck aria-label="Done" /> : <Square aria-label="To do" />;
    case 'table':
      return table(token);
    case 'strong':
    case 'em':
    case 'del':
      return emphasis(token, charBefore);
    case 'link':
    case 'image':
      return link(token);
    case 'codespan':
      return <Code>{token.text}</Code>;
    case 'hr':
    case 'br':
      return createElement(token.type);
    case 'space':
      return null;
    case 'escape':
      return token.text;
    case 'text':
      return token.tokens ? render(token.tokens) : decodeHTMLStrict(token.raw);
    case 'html':
      return token.block ? <p>{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

const listItem = ({ task, tokens }: Tokens.ListItem) => (
  <li className={task ? 'list-none' : undefined}>{render(tokens)}</li>
);

function table({ header, rows }: Tokens.Table): ReactNode {
  const cell = ({ header, align, tokens }: Tokens.TableCell) =>
    createElement(header ? 'th' : 'td', { style: { textAlign: align ?? 'left' } }, render(tokens));
  const row = (cells: Tokens.TableCell[]) => <tr>{all(cells.map(cell))}</tr>;
  return (
    <div className="overflow-x-auto">
      <table>
        <thead>{row(header)}</thead>
        <tbody>{all(rows.map(row))}</tbody>
      </table>
    </div>
  );
}

function emphasis(token: Emphasis, charBefore: string): ReactNode {
  if (!isAccidental(token, charBefore)) return createElement(token.type, null, render(token.tokens));
  const marks = token.raw.slice(0, (token.raw.length - token.text.length) / 2);
  return all([marks, render(token.tokens), marks]);
}

/** A picture becomes a link to it. A link with any other scheme stays as it was written. */
function link({ raw, href, text, tokens }: Tokens.Link | Tokens.Image): ReactNode {
  const isBare = !/^!?\[/.test(raw);
  const url = isBare ? href : decodeHTMLStrict(href);
  if (!SAFE_URL.test(url)) return raw;
  return (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer" className="link">
      {isBare || !text.trim() ? text.trim() || url : render(tokens)}
    </a>
  );
}

function contentOf(text: string): ReactNode {
  try {
    return render(lex(text));
  } catch (error) {
    if (error instanceof TooTangled) return <p>{text}</p>;
    throw error;
  }
}

export const Markdown = memo(({ text }: { text: string }) => <div className="markdown">{contentOf(text)}</div>);
