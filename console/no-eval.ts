// zod would try `new Function`, which the content security policy reports. This must run before any schema is made.
import { z } from 'zod';

z.config({ jitless: true });
