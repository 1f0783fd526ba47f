import { createPostgresDatabase, hasPostgres } from './postgres.ts';

/** For `describe.each`. `options` are for the suite. */
export const DATABASES = [
  { name: 'the embedded database', options: {}, newUrl: async () => undefined },
  { name: 'PostgreSQL', options: { tags: ['slow'], skip: !hasPostgres }, newUrl: createPostgresDatabase },
];
