// Serves the built console. Nothing is read from the disk until a browser asks.
import { Hono } from 'hono';

/** What the console's own router answers: paths outside the API whose last part names no file. */
const PAGE = /^\/(?!api\/|assets\/)[^.]*$/;

export const consoleRoutes = () =>
  new Hono().get('*', async (c, next) => {
    const { path } = c.req;
    const isPage = PAGE.test(path) && (path === '/' || c.req.header('accept')?.includes('text/html'));
    if (!isPage && !path.startsWith('/assets/')) return next();
    const { respondWith } = await import('./files.ts');
    return (await respondWith(isPage ? 'index.html' : path.slice(1), c.req.raw.headers)) ?? next();
  });
