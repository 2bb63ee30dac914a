import './data/no-eval.js';
import '@mantine/core/styles.css';
import '@mantine/notifications/styles.css';
import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/shell.css';
import './styles/parts.css';
import './styles/views.css';
import './styles/settings.css';
import { MantineProvider } from '@mantine/core';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { useHashLocation } from 'wouter/use-hash-location';
import { followChanges, queryClient } from './data/changes.js';
import { followOtherTabs } from './data/session.js';
import { Toasts } from './parts/toasts.js';
import { App } from './shell/app.js';
import { cssVariables, theme } from './styles/theme.js';

followOtherTabs();
void followChanges();

createRoot(document.getElementById('root') as HTMLElement).render(
  <MantineProvider theme={theme} cssVariablesResolver={cssVariables} defaultColorScheme="auto">
    <QueryClientProvider client={queryClient}>
      <Router hook={useHashLocation}>
        <App />
      </Router>
      <Toasts />
    </QueryClientProvider>
  </MantineProvider>,
);
