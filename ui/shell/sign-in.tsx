import { Button, Center, Stack, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type SubmitEvent, useState } from 'react';
import { ApiError } from '../../api/client.js';
import { isSignedIn, signIn } from '../data/session.js';
import icon from '../icon.svg';

const explain = (error: Error): string =>
  error instanceof ApiError && error.status === 401 ? 'That is not the token.' : error.message;

export function SignIn(): ReactElement {
  const [token, setToken] = useState('');
  const attempt = useMutation({ mutationFn: () => signIn(token) });

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    attempt.mutate();
  }

  return (
    <Center component="main" h="100dvh" p="md">
      <form className="card" onSubmit={submit}>
        <Stack p="xl" w={340} maw="100%">
          <img src={icon} alt="" width={36} height={36} />
          <h1>Sign in to drover</h1>
          {isSignedIn && <p className="muted">The token that this browser had is no longer accepted.</p>}
          <TextInput
            type="password"
            size="sm"
            label="Token"
            description="DROVER_TOKEN, or a named token. This browser keeps it until you sign out."
            autoComplete="current-password"
            autoFocus
            required
            withAsterisk={false}
            value={token}
            onChange={(event) => setToken(event.currentTarget.value)}
            error={attempt.error && explain(attempt.error)}
            errorProps={{ role: 'alert' }}
          />
          <Button type="submit" size="sm" variant="filled" loading={attempt.isPending}>
            Sign in
          </Button>
        </Stack>
      </form>
    </Center>
  );
}
