// Skills and MCP servers are found by a worker, for one repo at a time.
import { Plug, RotateCw, ServerOff } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { pathOf } from '../../../protocol/api/paths.ts';
import { McpList, McpServer, type Origin, SkillList } from '../../../protocol/api/team/extensions.ts';
import { Worker } from '../../../protocol/api/workers.ts';
import { plural } from '../../../protocol/markdown.ts';
import { sendFor, withFilters } from '../../api/client.ts';
import { useApi, useList } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { Markdown } from '../../markdown/markdown.tsx';
import { ActionButton } from '../../ui/action-button.tsx';
import { Badge, Callout, Status } from '../../ui/badge.tsx';
import { Code } from '../../ui/code.tsx';
import { type Loadable, Loaded } from '../../ui/loaded.tsx';
import { Empty, Page } from '../../ui/page.tsx';
import { useParam } from '../../ui/param.ts';
import { type Column, Note, Table } from '../../ui/table.tsx';
import { Tabs } from '../../ui/tabs.tsx';
import { toast } from '../../ui/toast.tsx';
import { Filter, Toolbar, useRepos } from './parts.tsx';
import { AddPlugin, Plugins } from './plugins.tsx';

type Where = { repo: string; worker: string };

const originOf = ({ kind, name }: Origin) =>
  ({ repo: 'the repo', plugin: `the plugin ${name}`, worker: 'the worker', bundled: 'Patchbay' })[kind];

function Findings<Item>({
  query,
  children,
}: {
  query: Loadable<{ items: Item[]; problems: string[] }>;
  children(items: Item[]): ReactNode;
}) {
  return (
    <Loaded query={query}>
      {({ items, problems }) => (
        <div className="flex flex-col gap-3">
          {[...new Set(problems)].map((problem) => (
            <Callout key={problem} tone="warn">
              <Markdown text={problem} />
            </Callout>
          ))}
          {children(items)}
        </div>
      )}
    </Loaded>
  );
}

const SKILL_COLUMNS: Column<SkillList['items'][number]>[] = [
  {
    title: 'Skill',
    cell: ({ name, description, forPeople, forModel }) => (
      <>
        <span className="font-mono text-sm">{forPeople ? `/${name}` : name}</span>{' '}
        {forPeople !== forModel && <Badge>{forPeople ? 'people only' : 'agent only'}</Badge>}
        <p className="text-sm font-normal text-soft">{description}</p>
      </>
    ),
  },
  { title: 'From', cell: ({ origin }) => <span className="whitespace-nowrap">{originOf(origin)}</span> },
];

function Skills(where: Where) {
  return (
    <Findings query={useApi(withFilters('skills', where), SkillList)}>
      {(skills) => (
        <>
          <Table rows={skills} columns={SKILL_COLUMNS} keyOf={({ name }) => name} />
          <p className="text-sm text-soft">
            To add one, commit <Code>.patchbay/skills/NAME/SKILL.md</Code> to the repo’s default branch.
          </p>
        </>
      )}
    </Findings>
  );
}

const STATES = {
  ready: { tone: 'good', words: 'Ready' },
  starting: { tone: 'accent', words: 'Starting' },
  stopped: { tone: 'neutral', words: 'Starts when needed' },
  failed: { tone: 'bad', words: 'Failed' },
} as const;

const SERVER_COLUMNS: Column<McpServer>[] = [
  {
    title: 'Server',
    cell: ({ name, origin, transport, shared, failure }) => (
      <>
        {name}
        <Note>
          From {originOf(origin)}, over {transport}
          {!shared && ', one for each session'}
        </Note>
        {failure && <p className="mt-1 font-mono text-xs font-normal text-bad">{failure}</p>}
      </>
    ),
  },
  {
    title: 'Status',
    phone: 'bare',
    cell: ({ state }) => <Status tone={STATES[state].tone}>{STATES[state].words}</Status>,
  },
  {
    title: 'Tools',
    phone: 'bare',
    cell: ({ tools }) =>
      tools && (
        <span title={tools.join(', ')} className="whitespace-nowrap">
          {plural(tools.length, 'tool')}
        </span>
      ),
  },
];

function Servers(where: Where) {
  const { isAdmin } = useMe();
  // A server that runs for each session is stopped again after its test, so only the test's answer says how it went.
  const [tested, setTested] = useState(new Map<string, McpServer>());
  async function attempt(name: string, verb: string) {
    const server = await sendFor(McpServer, 'POST', withFilters(pathOf`mcp/${name}/${verb}`, where));
    if (!server.shared) setTested((before) => new Map(before).set(name, server));
    toast(`${name} ${server.failure ? 'does not answer' : 'answers'}`, server.failure ? 'bad' : undefined);
  }
  const actions = ({ name }: McpServer) => (
    <>
      <ActionButton small run={() => attempt(name, 'test')}>
        Test
      </ActionButton>
      <ActionButton
        small
        look="quiet"
        icon={RotateCw}
        aria-label={`Restart ${name}`}
        run={() => attempt(name, 'restart')}
      >
        <span className="max-md:hidden">Restart</span>
      </ActionButton>
    </>
  );
  return (
    <Findings query={useApi(withFilters('mcp', where), McpList)}>
      {(servers) =>
        servers.length > 0 ? (
          <Table
            rows={servers.map((each) => tested.get(each.name) ?? each)}
            columns={SERVER_COLUMNS}
            keyOf={({ name }) => name}
            actions={isAdmin ? actions : undefined}
          />
        ) : (
          <Empty icon={Plug} title="No MCP servers">
            List them in a trusted repo’s <Code>.mcp.json</Code>, or under <Code>mcpServers</Code> in the worker’s{' '}
            <Code>config.yaml</Code>. Their keys stay on the worker.
          </Empty>
        )
      }
    </Findings>
  );
}

const TABS = [
  { value: 'skills', label: 'Skills' },
  { value: 'mcp', label: 'MCP servers' },
  { value: 'plugins', label: 'Plugins' },
];

export function ExtensionsPage() {
  const { isAdmin, repos } = useMe();
  const [asked, setTab] = useParam('tab', 'skills');
  const [repo, setRepo] = useParam('repo', (useRepos().find(({ online }) => online)?.name ?? repos[0]) || '');
  const [chosen, setWorker] = useParam('worker');
  const workers = (useList('workers', Worker).data ?? []).filter(
    (each) => each.status !== 'offline' && each.repos.includes(repo),
  );
  const worker = workers.some(({ id }) => id === chosen) ? chosen : '';
  const tabs = isAdmin ? TABS : TABS.slice(0, -1);
  const tab = tabs.some(({ value }) => value === asked) ? asked : 'skills';
  const Found = tab === 'mcp' ? Servers : Skills;
  return (
    <Page
      title="Skills and MCP"
      about="What a new session can do beyond its built-in tools."
      actions={tab === 'plugins' && <AddPlugin />}
    >
      <Toolbar>
        <Tabs label="Kind" tabs={tabs} value={tab} onChange={setTab} />
        <div className="flex-1 max-md:hidden" />
        {tab !== 'plugins' && repo && <Filter label="Repo" options={repos} value={repo} onChange={setRepo} />}
        {tab !== 'plugins' && workers.length > 1 && (
          <Filter
            label="Worker"
            any="Any worker"
            options={workers.map(({ id, name }) => ({ value: id, label: name }))}
            value={worker}
            onChange={setWorker}
          />
        )}
      </Toolbar>
      {tab === 'plugins' ? (
        <Plugins />
      ) : repo ? (
        <Found key={`${repo} ${worker}`} repo={repo} worker={worker} />
      ) : (
        <Empty icon={ServerOff} title="No repo to look in">
          A worker finds skills and servers in a repo, so they show once there is one of each.
        </Empty>
      )}
    </Page>
  );
}
