import { Button, Center } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { connection } from '../data/changes.js';
import { useIsFresh, useSettings } from '../data/queries.js';
import { useStore } from '../data/store.js';
import { ConfirmDialog } from '../parts/confirm.js';
import { Notice } from '../parts/notice.js';
import { Ago } from '../parts/time.js';
import { Header } from './header.js';
import { useShortcuts } from './shortcuts.js';
import { SignIn } from './sign-in.js';
import { CurrentView, focusView } from './views.js';

function LostConnection(): ReactNode {
  const state = useStore(connection);
  if (state.kind !== 'lost') return null;
  return (
    <div className="lost">
      <Notice tone="red" title="Connection lost." urgent>
        {state.reason} Trying again.{' '}
        {state.since && (
          <span aria-live="off">
            What you see is from <Ago at={state.since} />.
          </span>
        )}
      </Notice>
    </div>
  );
}

function Dashboard(): ReactElement {
  useShortcuts();
  // Every view names the unit, and orders need the settings, so no view is drawn before their first answer.
  const { isFetched } = useSettings();
  const isFresh = useIsFresh();
  return (
    <>
      <div className="top">
        <Button className="skip" onClick={focusView}>
          Skip to the view
        </Button>
        <Header />
        <LostConnection />
      </div>
      <main className="content" tabIndex={-1} data-stale={isFresh ? undefined : true}>
        {isFetched && <CurrentView />}
      </main>
      <ConfirmDialog />
    </>
  );
}

export function App(): ReactNode {
  const state = useStore(connection);
  if (state.kind === 'connecting') return null;
  if (state.kind === 'unauthorized') return <SignIn />;
  if (state.kind !== 'lost' || state.since !== null) return <Dashboard />;
  return (
    <Center component="main" h="100dvh" p="md">
      <Notice tone="red" title="drover is not answering." urgent>
        {state.reason} Trying again.
      </Notice>
    </Center>
  );
}
