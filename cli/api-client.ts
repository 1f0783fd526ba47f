// How `chat` and `admin` find the gateway, and ask it things.
import { join } from 'node:path';
import { codeOf, messageOf, UserError } from '../base/log.ts';
import { ApiError } from '../protocol/api/shared.ts';
import { localUrl } from './address.ts';
import { refuseCleartext } from './cleartext.ts';
import { loadConfig } from './config.ts';
import { ADMIN_TOKEN_FILE, GATEWAY_URL_FILE, recall } from './home.ts';
import { commandLine } from './invocation.ts';

export interface Gateway {
  url: string;
  token: string;
  /** The next step to give the user after each of these failures. */
  advice: { unreachable: string; needsToken: string };
}

/** The gateway turned down one request. Others may still work. */
export class Refusal extends UserError {}

export async function findGateway(home: string): Promise<Gateway> {
  const { config } = await loadConfig(home, process.env);
  const envPath = join(home, '.env');
  const unreachable = `Start one in another terminal with: ${commandLine(home, 'start')}\nFor a gateway elsewhere, add PATCHBAY_GATEWAY_URL and PATCHBAY_ADMIN_TOKEN to ${envPath}.`;
  const needsToken = `Add the gateway’s PATCHBAY_ADMIN_TOKEN to ${envPath}.`;
  const known = config.gatewayUrl?.[0] ?? recall(home, GATEWAY_URL_FILE);
  const token = config.adminToken ?? recall(home, ADMIN_TOKEN_FILE);
  if (!token) {
    throw new UserError(
      known
        ? `There is no token to talk to the gateway with. ${needsToken}`
        : `No gateway has run from ${home} yet. ${unreachable}`,
    );
  }
  const url = (known ?? localUrl(config.host, config.port)).replace(/\/+$/, '');
  if (config.gatewayUrl) refuseCleartext(url, config);
  return { url, token, advice: { unreachable, needsToken } };
}

export const fetchApi = ({ url, token }: Gateway, path: string, init: RequestInit) =>
  fetch(`${url}/api/v1/${path}`, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });

/** For a response that is not ok. */
export async function errorIn(response: Response, { url, advice }: Gateway): Promise<UserError> {
  if (response.status === 401) return new UserError(`The gateway at ${url} refused the token. ${advice.needsToken}`);
  const said = ApiError.safeParse(await response.json().catch(() => undefined)).data?.error.message;
  return said ? new Refusal(said) : new UserError(`${url} answered HTTP ${response.status}. Is it a Patchbay gateway?`);
}

export const cannotReach = ({ url, advice }: Gateway, error: unknown) =>
  `Cannot reach a gateway at ${url} (${codeOf(error) ?? messageOf(error)}). ${advice.unreachable}`;

export const OTHER_VERSION = 'The gateway runs another version. Upgrade to match it.';
