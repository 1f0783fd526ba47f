// Events and clicks over HTTP. Nothing in a request is acted on before its signature has been checked.
import { isValidSlackRequest } from '@slack/bolt';
import { z } from 'zod';
import { MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import type { Logger } from '../../base/log.ts';
import type { Commit } from '../adapter.ts';
import { RateLimit } from '../rate-limit.ts';

/** Bolt refuses a timestamp that is too old, but not one from the future, which could be replayed until then. */
const MAX_AHEAD_MS = 5 * MINUTE_MS;
/** Slack checks the certificate at a slash command's address with a form that it need not sign. */
const SSL_CHECK = /(?:^|&)ssl_check=1(?:&|$)/;

const Body = z.looseObject({ type: z.string().optional(), challenge: z.string().optional() });

export class Webhook {
  readonly path = '/slack/events';
  readonly #signingSecret: string;
  readonly #commit: Commit;
  readonly #log: Logger;
  readonly #warnings = new RateLimit({ calls: 1, perMs: MINUTE_MS });

  constructor(signingSecret: string, commit: Commit, log: Logger) {
    this.#signingSecret = signingSecret;
    this.#commit = commit;
    this.#log = log;
  }

  async handle(request: Request): Promise<Response> {
    const raw = await request.text();
    if (!this.#isSigned(raw, request.headers)) return SSL_CHECK.test(raw) ? new Response() : this.#turnAway();
    const body = readBody(raw, request.headers);
    if (!body) return new Response('The body is neither an event nor an interaction.', { status: 400 });
    if (body.type === 'url_verification') return Response.json({ challenge: body.challenge });
    try {
      await this.#commit(body);
      return new Response();
    } catch (err) {
      this.#log.warn({ err }, 'A Slack request was not acknowledged');
      return new Response('It could not be stored. Send it again.', { status: 503 });
    }
  }

  #isSigned(body: string, headers: Headers): boolean {
    const seconds = Number(headers.get('x-slack-request-timestamp'));
    const signed = {
      'x-slack-signature': headers.get('x-slack-signature') ?? '',
      'x-slack-request-timestamp': seconds,
    };
    return (
      seconds * SECOND_MS <= Date.now() + MAX_AHEAD_MS &&
      isValidSlackRequest({ signingSecret: this.#signingSecret, body, headers: signed })
    );
  }

  /** Anyone can send these, so they neither fill the log nor count against health. */
  #turnAway(): Response {
    if (this.#warnings.admits()) {
      this.#log.warn(
        `Refused a request to ${this.path} with a bad signature or timestamp. If it came from Slack, check SLACK_SIGNING_SECRET and this machine’s clock.`,
      );
    }
    return new Response('The signature or its timestamp is not valid.', { status: 401 });
  }
}

/** Events are JSON. Interactions are a form with JSON in `payload`, and a slash command is a plain form. */
function readBody(raw: string, headers: Headers): z.infer<typeof Body> | undefined {
  const isForm = headers.get('content-type')?.startsWith('application/x-www-form-urlencoded');
  const form = isForm ? Object.fromEntries(new URLSearchParams(raw)) : undefined;
  try {
    return Body.parse(form && !form.payload ? form : JSON.parse(form?.payload ?? raw));
  } catch {
    return undefined;
  }
}
