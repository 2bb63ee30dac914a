import { notifications } from '@mantine/notifications';
import { type UseMutationResult, useMutation } from '@tanstack/react-query';

const closeButtonProps = { 'aria-label': 'Close' };

export function announce(message: string): void {
  notifications.show({ message, color: 'green', role: 'status', closeButtonProps });
}

/** Something that one click does. A failure stays on the screen, with the server's reason, until it is closed. */
export function useAction<Input = void, Output = unknown>(
  failure: string,
  act: (input: Input) => Promise<Output>,
): UseMutationResult<Output, Error, Input> {
  return useMutation({
    mutationFn: (input: Input) => act(input),
    onError: ({ message }) =>
      notifications.show({ title: failure, message, color: 'red', autoClose: false, closeButtonProps }),
  });
}
