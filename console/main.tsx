import './no-eval.ts';
import './theme.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Route, Switch } from 'wouter';
import { queryClient } from './api/hooks.ts';
import { SharedPage } from './pages/shared.tsx';
import { SignInPage } from './pages/sign-in.tsx';
import { Shell } from './shell/shell.tsx';
import { Toasts } from './ui/toast.tsx';

createRoot(document.body.appendChild(document.createElement('div'))).render(
  <QueryClientProvider client={queryClient}>
    <Switch>
      <Route path="/sign-in" component={SignInPage} />
      <Route path="/shared" component={SharedPage} />
      <Route component={Shell} />
    </Switch>
    <Toasts />
  </QueryClientProvider>,
);
