import { Ellipsis, type LucideIcon } from 'lucide-react';
import { type KeyboardEvent, type ToggleEvent, useId, useRef } from 'react';
import { IconButton } from './button.tsx';
import { classes } from './classes.ts';

export interface MenuItem {
  label: string;
  icon: LucideIcon;
  danger?: boolean;
  onSelect(): void;
}

const GAP_PX = 4;
const STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const step = STEPS[event.key];
  if (!step) return;
  event.preventDefault();
  const items = [...event.currentTarget.querySelectorAll('button')];
  items.at((items.indexOf(event.target as HTMLButtonElement) + step) % items.length)?.focus();
}

/** A “⋯” button and its actions. Items that are false are left out. */
export function Menu({ label, items }: { label: string; items: (MenuItem | false)[] }) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const shown = items.filter((item) => item !== false);

  function place({ currentTarget: { style } }: ToggleEvent<HTMLElement>) {
    if (!button.current) return;
    const { top, bottom, right } = button.current.getBoundingClientRect();
    const opensUp = top > innerHeight - bottom;
    style.maxHeight = `${(opensUp ? top : innerHeight - bottom) - 2 * GAP_PX}px`;
    style.right = `${innerWidth - right}px`;
    style.top = opensUp ? 'auto' : `${bottom + GAP_PX}px`;
    style.bottom = opensUp ? `${innerHeight - top + GAP_PX}px` : 'auto';
  }

  if (shown.length === 0) return null;
  return (
    <>
      <IconButton ref={button} icon={Ellipsis} label={label} aria-haspopup="menu" popoverTarget={id} />
      <div
        id={id}
        role="menu"
        popover="auto"
        onBeforeToggle={place}
        onToggle={(event) => event.newState === 'open' && event.currentTarget.querySelector('button')?.focus()}
        onKeyDown={moveFocus}
        className="left-auto min-w-48 rounded-xl border bg-raised p-1 text-base font-normal text-ink shadow-float"
      >
        {shown.map(({ label, icon: Icon, danger, onSelect }) => (
          <button
            key={label}
            type="button"
            role="menuitem"
            onClick={() => {
              document.getElementById(id)?.hidePopover();
              onSelect();
            }}
            className={classes(
              'flex h-11 w-full items-center gap-2.5 rounded-lg px-2.5 -outline-offset-2 hover:bg-hover md:h-8',
              danger && 'text-bad',
            )}
          >
            <Icon className="size-4 opacity-70" />
            {label}
          </button>
        ))}
      </div>
    </>
  );
}
