import type { LucideIcon } from 'lucide-react';
import type { ComponentType } from 'react';

/** A page with an entry in the navigation. */
export interface Place {
  /** Paths below it are its own too. */
  path: string;
  label: string;
  icon: LucideIcon;
  page: ComponentType;
  adminOnly?: boolean;
}
