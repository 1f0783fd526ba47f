// The one error shape, for the API and for the routes outside it.
import type { ErrorHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import { isOutage } from '../../db/database.ts';
import type { ApiError } from '../../protocol/api/shared.ts';
import type { Context } from '../context.ts';

const ERROR_CODES: Record<number, string> = {
  400: 'invalid_request',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not_found',
  409: 'conflict',
  413: 'too_large',
  415: 'invalid_request',
  429: 'rate_limited',
  502: 'unavailable',
  503: 'unavailable',
  504: 'unavailable',
};

const errorBody = (status: number, message: string): ApiError => ({
  error: { code: ERROR_CODES[status] ?? 'internal', message },
});

export function fail(status: HTTPException['status'], message: string): never {
  throw new HTTPException(status, { message });
}

export const noSuchPath = () => fail(404, 'Nothing is at this path. /api/v1/openapi.json lists the routes.');

export const errorHandler =
  ({ log, redactor }: Context): ErrorHandler =>
  (err, c) => {
    if (err instanceof HTTPException && err.status === 415)
      return c.json(errorBody(415, 'Send the body as JSON, with “Content-Type: application/json”.'), 415);
    if (err instanceof HTTPException) return c.json(errorBody(err.status, redactor.text(err.message)), err.status);
    log.error({ err, path: c.req.path }, 'A request failed');
    if (isOutage(err))
      return c.json(
        errorBody(
          503,
          'The database did not answer. Try again shortly, with the same Idempotency-Key if you sent one.',
        ),
        503,
      );
    return c.json(errorBody(500, 'The gateway failed. Its log says why.'), 500);
  };

export const limitBody = (maxBytes: number) =>
  bodyLimit({
    maxSize: maxBytes,
    onError(c) {
      // The rest of the body is never read, so this connection can carry no other request.
      c.header('connection', 'close');
      return fail(413, `The body is over the limit of ${maxBytes} bytes.`);
    },
  });
