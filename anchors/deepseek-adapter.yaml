why: >-
  The DeepSeek adapter fails every request whose history holds an image: in its serializer (assertTextOnly) on early
  releases, and in stream() itself on later ones. Both come after the start of stream(), so one edit serves both forms.
package: "@deepseek-ai/dsh-llm-deepseek"
files: [src/adapter.ts, lib/index.js]
role: adapter
retired_by: core-placeholders
rule:
  matches: stream-method
  has: {kind: property_identifier, regex: ^resolveApiKey$, stopBy: end}
insert:
  - before: FIRST
    text: $OPTIONS = (await Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.project($OPTIONS)) ?? $OPTIONS;
