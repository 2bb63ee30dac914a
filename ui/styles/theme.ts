import { type CSSVariablesResolver, createTheme } from '@mantine/core';

const inputs = { defaultProps: { size: 'xs' } };

export const theme = createTheme({
  fontFamily: 'Inter, system-ui, sans-serif',
  fontSizes: { xs: '0.8125rem', sm: '0.875rem', md: '0.875rem' },
  primaryColor: 'indigo',
  primaryShade: 7,
  defaultRadius: 6,
  respectReducedMotion: true,
  colors: {
    dark: [
      '#e4e7ec',
      '#c3c8d1',
      '#9ba3b0',
      '#6f7785',
      '#323844',
      '#272c36',
      '#1d2129',
      '#15181e',
      '#0e1014',
      '#090a0d',
    ],
  },
  components: {
    Button: { defaultProps: { size: 'xs', variant: 'default', fw: 500 } },
    ActionIcon: { defaultProps: { variant: 'subtle', color: 'gray' } },
    TextInput: inputs,
    Textarea: inputs,
    NativeSelect: inputs,
    Checkbox: inputs,
    Modal: {
      defaultProps: {
        closeButtonProps: { 'aria-label': 'Close' },
        transitionProps: { duration: 0 },
        styles: { title: { fontWeight: 600 } },
      },
    },
    SegmentedControl: { defaultProps: { size: 'xs', withItemsBorders: false } },
  },
});

/** Mantine's own greys and reds are too faint for small text. */
const readable = {
  '--mantine-color-dimmed': 'var(--muted)',
  '--mantine-color-placeholder': 'var(--muted)',
  '--mantine-color-error': 'var(--red)',
  '--mantine-color-anchor': 'var(--accent)',
  '--mantine-color-text': 'var(--text)',
};

export const cssVariables: CSSVariablesResolver = () => ({ variables: {}, light: readable, dark: readable });
