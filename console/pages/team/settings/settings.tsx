import { useMe } from '../../../api/me.ts';
import { Page } from '../../../ui/page.tsx';
import { Tabs, useParam } from '../../../ui/tabs.tsx';
import { Access } from './access.tsx';
import { Budgets } from './budgets.tsx';
import { Profiles } from './profiles.tsx';
import { Rules } from './rules.tsx';
import { UndeliveredMessages } from './undelivered.tsx';

const TABS = [
  { value: 'profiles', label: 'Profiles', View: Profiles },
  { value: 'rules', label: 'Rules', View: Rules },
  { value: 'budgets', label: 'Budgets', View: Budgets },
  { value: 'access', label: 'Access', View: Access },
  { value: 'undelivered', label: 'Delivery', View: UndeliveredMessages, adminOnly: true },
];

export function SettingsPage() {
  const { isAdmin } = useMe();
  const [asked, setTab] = useParam('tab', 'profiles');
  const tabs = TABS.filter(({ adminOnly }) => isAdmin || !adminOnly);
  const { value = 'profiles', View = Profiles } = tabs.find((tab) => tab.value === asked) ?? {};
  return (
    <Page
      title="Settings"
      about={isAdmin ? 'They hold for the whole team, with no restart.' : 'What the admins have set for the team.'}
    >
      <Tabs label="Settings" tabs={tabs} value={value} onChange={setTab} />
      <View />
    </Page>
  );
}
