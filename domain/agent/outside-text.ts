/**
 * Blunts what would let text from a host or a log pass for something else in a prompt: a chat template's control
 * tokens and tags, and the mark of the operator's messages. JSON stays valid.
 */
export function asData(text: string): string {
  return text
    .replace(/<(?=[|｜]|\/?(tool_|function|parameter|think|start_of|end_of|s>))/gi, '‹')
    .replace(/\[(\/?(?:operator|inst|system_prompt|tool_calls|tool_results))\]/gi, '($1)');
}
