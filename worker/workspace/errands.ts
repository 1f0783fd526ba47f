import { messageOf } from '../../base/log.ts';
import { codeBlock, inlineCode, shorten } from '../../protocol/markdown.ts';
import { type Extension, noticeReport } from '../extension.ts';

export const repoErrands = (): Extension => ({
  errands: {
    /** Tries a repo that an admin has just added. A `value` has the gateway take it back. */
    async repos({ workspace: { mirror } }) {
      const name = inlineCode(mirror.repo.name);
      try {
        await mirror.refresh();
        const markdown = `Added ${name}. Its default branch is ${inlineCode(await mirror.defaultBranch())}.`;
        return {
          ...noticeReport(markdown),
          offers: [{ label: 'Work on it here', command: `/repo ${mirror.repo.name}` }],
        };
      } catch (error) {
        const markdown = `I cannot fetch ${name}, so I have not added it. Check the address and the worker’s git credentials.\n\n${codeBlock(shorten(messageOf(error), 1000))}`;
        return { messages: [{ kind: 'error', markdown }], value: false };
      }
    },
  },
});
