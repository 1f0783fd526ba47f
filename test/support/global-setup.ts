// What a whole test run shares: one scratch folder, and one PostgreSQL server if any test asks for it.
import { rm } from 'node:fs/promises';
import { sendJson, serveOnLoopback } from './loopback.ts';
import { startCluster } from './postgres-cluster.ts';
import { scratchFolder } from './scratch.ts';

export default async function setup({ provide }) {
  const scratch = scratchFolder('patchbay-test');
  process.env.PATCHBAY_TEST_SCRATCH = scratch;

  let cluster: ReturnType<typeof startCluster> | undefined;
  // Test files run in other processes, so they ask over HTTP.
  const desk = await serveOnLoopback(async (_request, _body, response) => {
    try {
      cluster ??= startCluster();
      sendJson(response, 200, { url: await (await cluster).createDatabase() });
    } catch (error) {
      sendJson(response, 500, { error: String(error) });
    }
  });
  provide('newDatabaseUrl', desk.url);

  return async () => {
    await desk.close();
    await (await cluster?.catch(() => undefined))?.stop();
    // Blocking here would run out vitest's timer on the last test process, which has long since exited.
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  };
}
