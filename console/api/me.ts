import { createContext, use } from 'react';
import type { Me } from '../../protocol/api/access.ts';

export const MeContext = createContext<Me | undefined>(undefined);

/** Whoever is signed in. The gateway decides what they may do; this only keeps dead ends off the page. */
export function useMe() {
  const me = use(MeContext);
  if (!me) throw new Error('useMe needs a signed-in page');
  return { ...me, isAdmin: me.role === 'admin' };
}
