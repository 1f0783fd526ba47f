// How `chat` and `admin` find the gateway, and ask it things.
import { join } from 'node:path';
import { z } from 'zod';
import { type Answer, request } from '../base/http.ts';
import { codeOf, messageOf, UserError } from '../base/log.ts';
import { localUrl } from '../gateway/address.ts';
import { ApiError } from '../protocol/api/shared.ts';
import { token } from '../protocol/settings.ts';
import { ENV_FILE, parseEnv, readConfigFiles, YAML_FILE } from './config-files.ts';
import { loose } from './config-names.ts';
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

/** One address that needs no leave to carry a token, and a token that needs no tidying. */
const PlainVariables = z.object({
  PATCHBAY_GATEWAY_URL: z
    .url()
    .regex(/^(https:\/\/[\w.-]+|http:\/\/(localhost|127\.0\.0\.1))(:\d+)?\/?$/)
    .optional(),
  PATCHBAY_ADMIN_TOKEN: token.optional(),
});

/** The schema of all settings takes longer to load than a request does, so it is loaded only for what is not plain. */
async function settingsIn(home: string): Promise<{ url: string; isGuess?: boolean; token?: string }> {
  const files = readConfigFiles(home);
  const plain = PlainVariables.safeParse({ ...parseEnv(files[ENV_FILE], join(home, ENV_FILE)), ...process.env }).data;
  const lastUrl = recall(home, GATEWAY_URL_FILE);
  const url = plain?.PATCHBAY_GATEWAY_URL ?? lastUrl;
  if (plain && url && !/gatewayurl|admintoken/.test(loose(files[YAML_FILE])))
    return { url, token: plain.PATCHBAY_ADMIN_TOKEN };

  const { config } = await (await import('./config.ts')).configFrom(files, home, process.env);
  const [given] = config.gatewayUrl ?? [];
  if (given) (await import('./cleartext.ts')).refuseCleartext(given, config);
  const known = given ?? lastUrl;
  return { url: known ?? localUrl(config.host, config.port), isGuess: !known, token: config.adminToken };
}

export async function findGateway(home: string): Promise<Gateway> {
  const { url, isGuess, token = recall(home, ADMIN_TOKEN_FILE) } = await settingsIn(home);
  const envPath = join(home, ENV_FILE);
  const unreachable = `Start one in another terminal with: ${commandLine(home, 'start')}\nFor a gateway elsewhere, add PATCHBAY_GATEWAY_URL and PATCHBAY_ADMIN_TOKEN to ${envPath}.`;
  const needsToken = `Add the gateway’s PATCHBAY_ADMIN_TOKEN to ${envPath}.`;
  if (!token) {
    throw new UserError(
      isGuess
        ? `No gateway has run from ${home} yet. ${unreachable}`
        : `There is no token to talk to the gateway with. ${needsToken}`,
    );
  }
  return { url: url.replace(/\/+$/, ''), token, advice: { unreachable, needsToken } };
}

export type Sending = NonNullable<Parameters<typeof request>[1]>;

export const fetchApi = ({ url, token }: Gateway, path: string, init: Sending) =>
  request(`${url}/api/v1/${path}`, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });

/** For a response that is not ok. */
export async function errorIn(response: Answer, { url, advice }: Gateway): Promise<UserError> {
  if (response.status === 401) return new UserError(`The gateway at ${url} refused the token. ${advice.needsToken}`);
  const said = ApiError.safeParse(await response.json().catch(() => undefined)).data?.error.message;
  return said ? new Refusal(said) : new UserError(`${url} answered HTTP ${response.status}. Is it a Patchbay gateway?`);
}

export const cannotReach = ({ url, advice }: Gateway, error: unknown) =>
  `Cannot reach a gateway at ${url} (${codeOf(error) ?? messageOf(error)}). ${advice.unreachable}`;

export const OTHER_VERSION = 'The gateway runs another version. Upgrade to match it.';
