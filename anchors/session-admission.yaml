why: The session controller, which succeeds the API proxy, refuses such a prompt in the same way.
package: "@deepseek-ai/dsh-api-session-controller"
files: [src/commands.ts, lib/index.js]
role: admission
rule:
  all: [{matches: lacks-image}, {matches: guards-image-refusal}, {matches: in-top-statement}]
insert:
  - before: TOP
    text: Reflect.set(globalThis, Symbol.for('dsh-patcher.admission'), true);
  - after: MATCH
    text: " && !Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.admits($INFO)"
