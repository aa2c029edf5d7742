why: The pi-ai adapter fails every request whose history holds an image when the model's input lacks image.
package: "@deepseek-ai/dsh-llm-pi-ai"
files: [src/adapter.ts, lib/index.js]
role: adapter
retired_by: core-placeholders
rule:
  matches: stream-method
  has: {pattern: "!$_.input.includes($_)", stopBy: end}
insert:
  - before: FIRST
    text: $OPTIONS = (await Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.project($OPTIONS)) ?? $OPTIONS;
