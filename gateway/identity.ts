import type { Person } from '../protocol/policy.ts';

/** The platform of the console, the terminal and other API clients. Its own people are tokens. */
export const API_PLATFORM = 'api';
export const API_ADMIN: Person = { id: `${API_PLATFORM}:admin`, name: 'admin' };
