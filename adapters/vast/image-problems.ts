// While Vast pulls an image, `status_msg` holds Docker's last line. These are the registry's refusals. A timeout or a
// full disk is the host's own trouble, and is not among them.
const refusals = [
  // No such image, tag or platform.
  /manifest unknown|manifest for \S+ not found|no matching manifest|name unknown|repository \S+ not found/i,
  /failed to resolve reference.*: not found|invalid reference format/i,
  // No right to pull it.
  /pull access denied|access to the resource is denied|no basic auth credentials|docker login failed/i,
  /(daemon|\/v2\/\S*):? (unauthorized|denied)\b/i,
  // Too many pulls.
  /toomanyrequests|pull rate limit/i,
];

export const isImageRefusal = (message: string): boolean => refusals.some((pattern) => pattern.test(message));
