import { type ComponentProps, useTransition } from 'react';
import { act } from '../api/hooks.ts';
import { Button } from './button.tsx';

type Props = ComponentProps<typeof Button> & { run(): Promise<unknown>; done?: string };

/** A button that makes a change, and spins until that is made. */
export function ActionButton({ run, done, ...button }: Props) {
  const [busy, start] = useTransition();
  return <Button busy={busy} onClick={() => start(() => act(run, done))} {...button} />;
}
