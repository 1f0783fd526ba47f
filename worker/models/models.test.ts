// The real loop on a log in memory, against the strict fake.
import { afterAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { UserError } from '../../base/log.ts';
import { Redactor } from '../../base/redact.ts';
import { textOf, WorkerEvent } from '../../protocol/events.ts';
import { newId } from '../../protocol/ids.ts';
import { DIALECTS } from '../../test/fakes/model/dialects.ts';
import { gate, MODEL_KEY, startFakeModel, steps } from '../../test/fakes/model/index.ts';
import { PNG } from '../../test/support/provider.ts';
import { Agent } from '../agent/agent.ts';
import { WorkerConfig } from '../config.ts';
import { ContextOverflow, Models } from './index.ts';
import { modelRecovery } from './recovery.ts';

const fake = await startFakeModel();
afterAll(async () => {
  await fake.close();
  expect(fake.violations).toEqual([]);
});

const at = (path) => ({ apiKey: MODEL_KEY, baseUrl: fake.url + path });
const VENDORS = {
  ...Object.fromEntries(Object.keys(DIALECTS).map((vendor) => [vendor, at(`/${vendor}/v1`)])),
  anthropic: at(''),
  providers: { sealed: { ...at('/v1'), format: 'responses' } },
};
const SONNET = 'anthropic/claude-sonnet-5-6';
const GPT = 'sealed/gpt-6-sol';
// No such tool exists, which gives a result all the same.
const LOOK = { thinking: 'Let me "look" 😀', text: 'Looking', calls: [{ name: 'look' }, { name: 'look' }] };
const failing = (status, message, more = {}) => ({ error: { status, message, ...more } });
const image = (name, bytes = PNG.length) => ({ id: newId('blob'), name, mediaType: 'image/png', bytes });

function session(script, profile = {}, settings = {}) {
  const config = WorkerConfig.parse({ ...VENDORS, ...settings });
  const models = new Models(config, '/home/.env');
  const agent = new Agent(models);
  agent.extensions.push(modelRecovery({ config, models, redactor: new Redactor() }), {
    prompt: () => ['Be brief.'],
    tools: () => [{ name: 'other', description: 'Unused', input: z.object({}) }],
  });
  const marker = crypto.randomUUID();
  fake.on(marker, script);
  const [log, doing, downloads] = [[], [], []];
  const turn = {
    sessionId: newId('ses'),
    log,
    profile,
    policy: {},
    signal: new AbortController().signal,
    lateResults: new Map(),
    workspace: { baseCommit: async () => null },
    live: { beginText() {}, write() {}, doing: (activity) => doing.push(activity) },
    record: (event) => log.push(WorkerEvent.parse(JSON.parse(JSON.stringify(event)))),
    clearToSpend: async () => {},
    takeInputs() {},
    gateway: async (_, { id }) => (downloads.push(id) && id.endsWith('gone') ? null : PNG.toString('base64')),
  };
  const events = (type) => log.filter((event) => event.type === type);
  async function say(images) {
    const inputId = log.length;
    log.push({ type: 'user', inputId, sender: { id: 'api:a', name: 'A' }, text: marker });
    log.push({ type: 'expanded', inputId, text: marker, images });
    await agent.run(turn).finally(() => log.push({ type: 'turn_ended' }));
    return textOf(events('assistant').at(-1).blocks);
  }
  const chore = (more = {}) => models.chore(turn, { purpose: 'summary', system: 'Sum up.', prompt: marker, ...more });
  const told = () => events('notice').flatMap(({ user }) => user ?? []);
  return {
    models,
    turn,
    marker,
    doing,
    downloads,
    events,
    say,
    chore,
    told,
    requests: () => fake.requestsWith(marker),
  };
}

describe.concurrent('vendors', () => {
  const names = [SONNET, GPT, ...Object.keys(DIALECTS).map((vendor) => `${vendor}/some-model`)];
  const lookFirst = ({ messages }) => (messages.at(-1).role === 'user' ? LOOK : { thinking: 'So', text: 'Done' });

  test.each(names)('%s gets its own reasoning back, and nobody else’s', async (model) => {
    const { turn, say, requests } = session(lookFirst, { model: 'llamacpp/another' });
    await say();
    turn.profile = { model, effort: 'high' };
    expect([await say(), await say()]).toEqual(['Done', 'Done']);
    const bodies = requests().map(({ body }) => JSON.stringify(body.input ?? body.messages));
    const reasoning = /Let me|"commentary"|thought_signature":"(?!skip)/g;
    expect(bodies.slice(2).map((body) => body.match(reasoning)?.length ?? 0)).toEqual([0, 1, 1, 2]);
    for (const index of [3, 4, 5]) expect(bodies[index].startsWith(bodies[index - 1].slice(0, -1))).toBe(true);
    turn.profile = { model: SONNET, textOnly: true };
    expect(await say()).toBe('Done');
  });

  test.each([
    [SONNET, { thinking: { type: 'adaptive' }, output_config: { effort: 'max' } }],
    [GPT, { reasoning: { effort: 'max' }, prompt_cache_key: expect.stringMatching(/^ses_/) }],
    ['gemini/gemini-3.8-flash', { reasoning_effort: 'high' }],
    ['glm/glm-5.3', { thinking: { clear_thinking: false }, tool_stream: true, reasoning_effort: 'max' }],
    ['openrouter/anthropic/claude-opus-5.5', { reasoning: { effort: 'max' }, cache_control: {} }],
  ])('%s is asked in its own words', async (model, body) => {
    const { say, requests } = session(steps({ text: 'Hi' }), { model }, { effort: 'max' });
    await say();
    expect(requests()[0].body).toMatchObject(body);
  });

  test.each([
    ['llamacpp/gpt-5.5', 'max_completion_tokens'],
    ['llamacpp/another', 'max_tokens'],
  ])('over chat completions, %s is limited by %s', async (model, field) => {
    const models = { [model]: { maxOutputTokens: 5000 } };
    const { say, requests } = session(steps({ text: 'Hi' }), { model }, { models });
    await say();
    expect(Object.entries(requests()[0].body).filter(([key]) => key.startsWith('max_'))).toEqual([[field, 5000]]);
  });

  test('a missing key is named', async () => {
    const { say } = session(steps({}), { model: 'kimi/kimi-k3' }, { kimi: {} });
    await expect(say()).rejects.toThrow('`MOONSHOT_API_KEY=…` to `/home/.env`');
  });

  test('arguments may have any names, but must be an object', async () => {
    const calls = ['{"constructor":"Point"}', '[]', '"{}"', 'null'].map((json) => ({ name: 'look', json }));
    const { say, events } = session(steps({ calls }, { text: 'Ok' }), { model: 'llamacpp/another' });
    await say();
    const [named, ...others] = events('assistant')[0].blocks.filter(({ type }) => type === 'call');
    expect(Object.entries(named.input)).toEqual([['constructor', 'Point']]);
    expect(others.map(({ inputError }) => inputError)).toEqual(Array(3).fill(expect.stringContaining('JSON object')));
  });

  test('a call that was cut off before its arguments does not run', async () => {
    const { say, events } = session(
      steps({ calls: [{ name: 'other', json: '' }], stop: 'max_tokens' }, { text: 'Ok' }),
    );
    await say();
    expect(events('tool_result')[0].text).toContain('cut off');
  });
});

describe.concurrent('costs and windows', () => {
  const own = { 'ollama/mine': { price: { input: 1, output: 5 }, contextWindow: 9000 } };

  test.each([
    [SONNET, 100 * 2 + 20 * 10 + 40 * 0.1 + 10 * 2.5, 1_000_000],
    ['kimi/kimi-k3', 100 * 3 + 20 * 15 + 40 * 0.3, 1_048_576],
    ['ollama/mine', 140 * 1 + 20 * 5, 9000],
    ['openai/unheard-of', undefined, 128_000],
  ])('%s costs %s millionths and holds %i tokens', async (model, millionths, window) => {
    const { say, events, models } = session(steps({ text: 'Hi' }), { model }, { models: own });
    await say();
    expect(events('assistant')[0].costUsd).toEqual(millionths && expect.closeTo(millionths / 1e6, 9));
    expect(models.contextWindow(model)).toBe(window);
  });

  test.each([
    ['refusal', UserError],
    ['model_context_window_exceeded', ContextOverflow],
  ])('a reply that ends in %s is paid for, and left out of the transcript', async (stop, kind) => {
    const { say, events } = session(steps({ ...LOOK, stop }));
    await expect(say()).rejects.toThrow(kind);
    expect([events('assistant').length, events('spent')[0].costUsd > 0]).toEqual([0, true]);
  });
});

describe.concurrent('failures', () => {
  const inTurn =
    (...replies) =>
    () =>
      replies.shift();

  test('a rate limit and a stall are waited out, shown and traced', async () => {
    const script = inTurn(failing(429, 'Slow down', { retryAfterSeconds: 1 }), { text: ['Part', gate().opened] });
    const { say, doing, events } = session(() => script() ?? { text: 'Whole' }, {}, { modelSilenceSeconds: 2 });
    expect(await say()).toBe('Whole');
    expect(doing.slice(0, 2)).toEqual([
      'Waiting for the model’s rate limit. Trying again in 1 s',
      expect.stringContaining('not answering'),
    ]);
    expect(events('traced')[1].text).toBe(`Retry 2 of ${SONNET}: The model sent nothing for 2 s.`);
  });

  test('fallbacks are tried in order, told of once for each outage, and left when it is over', async () => {
    let down = ['claude-sonnet-5-6', 'gpt-6-sol'];
    const outage = failing(429, 'Busy', { retryAfterSeconds: 3600 });
    const script = ({ body }) => (down.includes(body.model) ? outage : { text: body.model });
    const { say, told } = session(script, { fallbacks: ['nobody/a', GPT, 'kimi/k', 'glm/g'] }, { kimi: {} });
    expect([await say(), await say(), told().length]).toEqual(['g', 'g', 2]);
    down = [];
    expect(await say()).toBe('claude-sonnet-5-6');
    down = ['claude-sonnet-5-6'];
    expect([await say(), told().length]).toEqual(['gpt-6-sol', 3]);
    down = ['claude-sonnet-5-6', 'gpt-6-sol', 'g'];
    await expect(say()).rejects.toThrow('`glm/g` failed: `429 Busy`\n\nNothing is lost');
  });

  test.each([
    ['prompt is too long', ContextOverflow],
    ['Something else', UserError],
  ])('“%s” is no reason to fall back', async (message, kind) => {
    const { say, requests } = session(steps(failing(400, message)), { fallbacks: [GPT] });
    await expect(say()).rejects.toThrow(kind);
    expect(requests()).toHaveLength(1);
  });

  test('thinking that is refused is left out, once', async () => {
    const refusal = failing(400, 'Invalid `signature` in `thinking` block');
    const { say, requests } = session(inTurn({ text: 'One' }, refusal, { text: 'Two' }, refusal, refusal));
    expect([await say(), await say()]).toEqual(['One', 'Two']);
    expect(JSON.stringify(requests()[2].body)).not.toContain('signature');
    await expect(say()).rejects.toThrow('Invalid');
  });
});

describe.concurrent('images', () => {
  const countIn = ({ messages }) => messages.flatMap(({ images = [] }) => images).length;
  const counting = (request) => ({ text: `${countIn(request)}` });

  test.each(['Could not process image', 'Invalid parameter'])('“%s” costs only the new image', async (message) => {
    const { say, told, downloads } = session((request) =>
      countIn(request) > 1 ? failing(400, message) : counting(request),
    );
    expect([await say([image('good.png')]), await say([image('bad.png')]), await say()]).toEqual(['1', '1', '1']);
    expect(told()).toEqual([expect.stringContaining('without showing `bad.png`')]);
    expect(downloads).toHaveLength(2);
  });

  test('a model without vision is told that there are images, and the next model sees them', async () => {
    const blind = (request) =>
      request.vendor && countIn(request) > 0 ? failing(500, 'image input is not supported') : counting(request);
    const { say, turn, told, requests } = session(blind, { model: 'deepseek/deepseek-v4-pro' });
    expect([await say([image('a.png')]), await say()]).toEqual(['0', '0']);
    expect(requests()[0].said[0]).toContain('a.png cannot be shown');
    turn.profile = { model: 'llamacpp/unknown' };
    expect(await say()).toBe('0');
    turn.profile = {};
    expect([await say(), told().length, requests().length]).toEqual(['1', 2, 5]);
  });

  test('the oldest give way to new ones, and one that is gone or huge is passed over', async () => {
    const { say } = session(counting);
    expect(await say(Array.from({ length: 20 }, () => image('a.png')))).toBe('20');
    expect(await say([image('b.png')])).toBe('15');
    expect(await say([{ ...image('c.png'), id: `${newId('blob').slice(0, -4)}gone` }])).toBe('15');
    expect(await say([image('d.png', 19e6)])).toBe('15');
  });
});

describe.concurrent('calls on the side', () => {
  test('a chore goes to the small model without tools or caching, and to the main one if that fails', async () => {
    const script = ({ body }) => (body.model === 'gone' ? failing(404, 'No such model') : { text: ` ${body.model}\n` });
    const { chore, turn, events, requests } = session(script, { smallModel: 'anthropic/claude-haiku-4-5' });
    expect([await chore(), await chore({ model: 'main' })]).toEqual(['claude-haiku-4-5', 'claude-sonnet-5-6']);
    expect(JSON.stringify(requests()[1].body)).not.toMatch(/cache_control|tools/);
    turn.profile = { smallModel: 'openai/gone' };
    expect(await chore()).toBe('claude-sonnet-5-6');
    expect(events('spent')).toMatchObject(Array(3).fill({ purpose: 'summary', costUsd: expect.any(Number) }));
  });

  test('a chore that hangs ends at its limit', async () => {
    const { chore } = session(() => gate().opened, { fallbacks: [GPT] });
    await expect(chore({ limitMs: 300 })).rejects.toThrow('not finished after');
  });

  test.each([SONNET, GPT])('%s searches the web, and the search is paid for', async (model) => {
    const source = { url: 'https://example.com/a', title: 'A page' };
    const settings = { models: { [GPT]: { price: { input: 1, output: 1 } } } };
    const found = steps({ text: 'It is out.', sources: [source, source] });
    const { models, turn, marker, events, requests } = session(found, { model, smallModel: 'glm/g' }, settings);
    expect(models.canSearch(turn)).toBe(true);
    expect(await models.webSearch(turn, marker)).toBe('It is out.\n\nSources:\n- A page: https://example.com/a');
    expect(requests()[0].body.tools).toMatchObject([{ type: expect.stringContaining('web_search') }]);
    expect(events('spent')[0].costUsd).toBeGreaterThan(0.01);
  });

  test('a search that fails does not end the turn, and chat completions has none', async () => {
    const { models, turn, marker } = session(steps(failing(400, 'Web search is off')));
    const error = await models.webSearch(turn, marker).catch((error) => error);
    expect([error instanceof UserError, error.message]).toEqual([false, expect.stringContaining('Web search is off')]);
    expect(models.canSearch({ ...turn, profile: { model: 'openai/gpt-6-sol' } })).toBe(false);
  });
});
