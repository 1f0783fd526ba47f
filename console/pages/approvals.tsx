import { ShieldCheck } from 'lucide-react';
import { Link } from 'wouter';
import { PendingApproval } from '../../protocol/api/approvals.ts';
import { useList } from '../api/hooks.ts';
import { OpenApproval } from '../transcript/ask.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Page } from '../ui/page.tsx';
import { ShowMore } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { titleOf } from './session/status.tsx';

function Heading(approval: PendingApproval) {
  const { sessionId, repo, requestedBy, createdAt } = approval;
  return (
    <div className="flex min-w-0 flex-1 justify-between gap-x-4 max-md:flex-col">
      <Link href={`/sessions/${sessionId}`} className="truncate hover:underline">
        {titleOf(approval)}
      </Link>
      <span className="shrink-0 font-normal text-soft">
        {[repo, requestedBy?.name].map((fact) => fact && `${fact} · `)}
        <Time at={createdAt} />
      </span>
    </div>
  );
}

export function ApprovalsPage() {
  const query = useList('approvals', PendingApproval);
  return (
    <Page
      title="Approvals"
      about="Requests that you may decide. Each waits for as long as it takes, through any restart."
    >
      <div className="flex flex-col gap-4">
        <Loaded query={query}>
          {(approvals) =>
            approvals.length > 0 ? (
              approvals.map((each) => <OpenApproval key={each.id} approval={each} heading={<Heading {...each} />} />)
            ) : (
              <Empty icon={ShieldCheck} title="Nothing is waiting for you">
                When the agent needs leave to run a command, or has a question, it shows here and in its chat. An answer
                in either place counts.
              </Empty>
            )
          }
        </Loaded>
        <ShowMore query={query} />
      </div>
    </Page>
  );
}
