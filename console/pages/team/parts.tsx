// Small pieces that the team's pages share.
import { Plus } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';
import { Repo } from '../../../protocol/api/team/repos.ts';
import { useList } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { Button } from '../../ui/button.tsx';
import { Select } from '../../ui/fields.tsx';

/** With the caller's role in each. */
export const useRepos = () => useList('repos?limit=1000', Repo).data ?? [];

export const useMemberRepos = () => useRepos().flatMap(({ name, role }) => (role === 'viewer' ? [] : name));

type AddProps = ComponentProps<typeof Button>;

export const Add = (props: AddProps) => <Button look="primary" icon={Plus} {...props} />;

export const AdminAdd = (props: AddProps) => useMe().isAdmin && <Add {...props} />;

interface FilterProps {
  label: string;
  /** The words for no choice. */
  any?: string;
  options: ComponentProps<typeof Select>['options'];
  value: string;
  onChange(value: string): void;
}

/** A value from a link is offered too, so that the filter never shows one thing and does another. */
export function Filter({ label, any, options, value, onChange }: FilterProps) {
  const known = options.some((option) => (typeof option === 'string' ? option : option.value) === value);
  const all = [...(any ? [{ value: '', label: any }] : []), ...options, ...(value && !known ? [value] : [])];
  return (
    <Select
      aria-label={label}
      className="max-md:flex-1 max-md:basis-1/3 md:w-44"
      options={all}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export const Toolbar = ({ children }: { children: ReactNode }) => (
  <div className="flex flex-wrap gap-2 md:-mb-3">{children}</div>
);
