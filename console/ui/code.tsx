import { Check, Copy } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import { IconButton } from './button.tsx';

export function Code({ children }: { children: ReactNode }) {
  return <code className="rounded bg-hover px-1 py-px font-mono text-[0.9em] wrap-anywhere">{children}</code>;
}

/** Text to take elsewhere: a command, a token, a link. */
export function CodeBlock({ text, children = text }: { text: string; children?: ReactNode }) {
  const block = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState(false);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      // A page on plain HTTP has no clipboard, so the text is selected for the reader to copy.
      if (block.current) getSelection()?.selectAllChildren(block.current);
    }
  }
  return (
    <div className="flex min-w-0 items-start rounded-lg border bg-sunken text-left text-ink">
      <pre ref={block} className="min-w-0 flex-1 py-2.5 pl-3.5 font-mono text-sm wrap-anywhere whitespace-pre-wrap">
        {children}
      </pre>
      <IconButton
        icon={copied ? Check : Copy}
        label={copied ? 'Copied' : 'Copy'}
        className="md:m-1"
        onClick={copy}
        onBlur={() => setCopied(false)}
      />
    </div>
  );
}
