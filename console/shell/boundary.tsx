import { Component, type ReactNode } from 'react';
import { Callout } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { Page } from '../ui/page.tsx';

/** Keeps the navigation when a page fails. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Page
        title="This page could not be shown"
        about="If Patchbay was just upgraded, reloading will mend it."
        actions={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        <Callout tone="bad">{this.state.error.message}</Callout>
      </Page>
    );
  }
}
