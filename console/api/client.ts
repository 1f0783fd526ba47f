// The one place where the console talks to the gateway.

import { z } from 'zod';
import { type Query, withQuery } from '../../protocol/api/paths.ts';
import { ApiError } from '../../protocol/api/shared.ts';

/** A request that failed. Its message is for the reader, and its status is 0 if the gateway never answered. */
export class ApiFailure extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasStatus = (error: unknown, status: number) => error instanceof ApiFailure && error.status === status;

/** The gateway is restarting or out of reach, so the same request may soon work. */
export const mayPass = (error: unknown) => hasStatus(error, 0);

/** For a page's filters, where an empty one is not set. */
export const withFilters = (path: string, filters: Query) =>
  withQuery(path, Object.fromEntries(Object.entries(filters).filter(([, value]) => value !== '')));

export const urlOf = (path: string) => `/api/v1/${path}`;

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(urlOf(path), init).catch((error) => {
    throw init.signal?.aborted ? error : new ApiFailure(0, 'The gateway cannot be reached. Check that it is running.');
  });
  if (response.ok) return response;
  const said = ApiError.safeParse(await response.json().catch(() => undefined)).data?.error.message;
  // Anything else is a proxy's page, which stands in for a gateway that is down.
  throw said
    ? new ApiFailure(response.status, said)
    : new ApiFailure(0, `The gateway cannot be reached (HTTP ${response.status}). Check that it is running.`);
}

export async function read<Schema extends z.ZodType>(response: Response, schema: Schema): Promise<z.output<Schema>> {
  const parsed = schema.safeParse(await response.json());
  if (parsed.success) return parsed.data;
  const [cause] = z.prettifyError(parsed.error).split('\n✖');
  throw new Error(`The gateway’s answer does not fit this version of the console. Reload the page. ${cause}`);
}

export const withJson = (method: string, body: unknown, headers = {}): RequestInit => ({
  method,
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});

type Method = 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export const send = (method: Method, path: string, body?: unknown) =>
  request(path, body === undefined ? { method } : withJson(method, body));

/** As `send`, for when the answer matters. */
export const sendFor = async <Schema extends z.ZodType>(schema: Schema, method: Method, path: string, body?: unknown) =>
  read(await send(method, path, body), schema);
