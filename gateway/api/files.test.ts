import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_TOKEN } from '../../test/support/api.ts';
import { startBareGateway } from '../../test/support/bare-gateway.ts';

test('a person’s uploads are bounded in total and in rate, and deleting a session makes room', {
  tags: ['slow'],
}, async () => {
  const { api, url, close } = await startBareGateway({ uploadsMb: 1 });
  onTestFinished(close);
  async function upload({ id }, bytes) {
    const request = { method: 'POST', headers: { authorization: `Bearer ${ADMIN_TOKEN}` }, body: Buffer.alloc(bytes) };
    const response = await fetch(`${url}/api/v1/sessions/${id}/files?name=a.bin`, request);
    return (await response.json()).error?.message ?? response.status;
  }
  const [first, second] = [await api.json('POST', 'sessions', {}), await api.json('POST', 'sessions', {})];
  expect(await upload(first, 600_000)).toBe(201);
  expect(await upload(second, 600_000)).toContain('past 1 MB');
  await api.json('DELETE', `sessions/${first.id}`);
  expect(await upload(second, 600_000)).toBe(201);

  const tiny = await Promise.all(Array.from({ length: 120 }, () => upload(second, 1)));
  expect(tiny.filter((outcome) => outcome === 201).length).toBeLessThan(30);
  expect(tiny).toContainEqual(expect.stringContaining('120 files a minute'));
});
