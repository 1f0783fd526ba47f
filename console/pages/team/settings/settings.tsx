import { KeyRound } from 'lucide-react';
import { useMe } from '../../../api/me.ts';
import { LinkButton } from '../../../ui/button.tsx';
import { Page } from '../../../ui/page.tsx';
import { useParam } from '../../../ui/param.ts';
import { Tabs } from '../../../ui/tabs.tsx';
import { Budgets } from './budgets.tsx';
import { Profiles } from './profiles.tsx';
import { Rules } from './rules.tsx';
import { UndeliveredMessages } from './undelivered.tsx';

const TABS = [
  { value: 'profiles', label: 'Profiles', View: Profiles },
  { value: 'rules', label: 'Rules', View: Rules },
  { value: 'budgets', label: 'Budgets', View: Budgets },
  { value: 'undelivered', label: 'Undelivered', View: UndeliveredMessages, adminOnly: true },
];

export function SettingsPage() {
  const { isAdmin } = useMe();
  const [asked, setTab] = useParam('tab', 'profiles');
  const tabs = TABS.filter(({ adminOnly }) => isAdmin || !adminOnly);
  const { value = 'profiles', View = Profiles } = tabs.find((tab) => tab.value === asked) ?? {};
  return (
    <Page
      title="Settings"
      actions={
        isAdmin && (
          <LinkButton href="/account" icon={KeyRound}>
            API tokens
          </LinkButton>
        )
      }
      about={isAdmin ? 'They hold for the whole team, with no restart.' : 'What the admins have set for the team.'}
    >
      <Tabs label="Settings" tabs={tabs} value={value} onChange={setTab} />
      <View />
    </Page>
  );
}
