import { classes } from './classes.ts';

interface TabsProps {
  label: string;
  tabs: readonly { value: string; label: string }[];
  value: string;
  onChange(value: string): void;
}

export function Tabs({ label, tabs, value, onChange }: TabsProps) {
  return (
    <fieldset
      aria-label={label}
      className="flex max-w-full min-w-0 shrink-0 gap-0.5 self-start overflow-x-auto rounded-lg bg-hover p-0.5 max-md:w-full"
    >
      {tabs.map((tab) => (
        <button
          key={tab.value}
          type="button"
          aria-pressed={tab.value === value}
          onClick={() => onChange(tab.value)}
          className={classes(
            'h-8 rounded-md px-3 text-sm font-medium whitespace-nowrap -outline-offset-2 max-md:flex-1',
            tab.value === value ? 'bg-chosen shadow-card' : 'text-soft hover:text-ink',
          )}
        >
          {tab.label}
        </button>
      ))}
    </fieldset>
  );
}
