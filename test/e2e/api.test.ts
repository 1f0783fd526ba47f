import { afterAll, beforeAll, describe, expect } from 'vitest';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { DATABASES } from '../support/both-databases.ts';
import { startStack } from '../support/stack.ts';
import { chatTests } from './api/chat.ts';
import { peopleTests } from './api/people.ts';
import { FILES, sessionTests } from './api/sessions.ts';

describe.each(DATABASES)('on $name', ({ options, newUrl }) =>
  describe('the HTTP API', options, () => {
    const stack = {};
    beforeAll(async () => {
      const telegram = await startFakeTelegram();
      const env = { PATCHBAY_DATABASE_URL: await newUrl() };
      Object.assign(stack, await startStack({ chats: [telegram], env, files: FILES }), { telegram });
    });
    afterAll(async () => {
      await stack.close();
      expect(stack.violations()).toEqual([]);
    });
    describe.concurrent('chat', () => chatTests(stack));
    describe.concurrent('sessions', () => sessionTests(stack));
    describe.concurrent('people', () => peopleTests(stack));
  }),
);
