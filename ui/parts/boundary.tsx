import { Component, type ReactNode } from 'react';
import { Notice } from './notice.js';

/** Keeps a view that cannot be drawn from taking the alerts and the navigation with it. */
export class Boundary extends Component<{ children: ReactNode }, { error: Error | null }> {
  override state: { error: Error | null } = { error: null };

  static getDerivedStateFromError = (error: Error): { error: Error } => ({ error });

  override render(): ReactNode {
    if (this.state.error === null) return this.props.children;
    return (
      <Notice tone="red" title="This could not be shown." urgent>
        {this.state.error.message}. If drover was upgraded, reload the page.
      </Notice>
    );
  }
}
