why: A prompt that holds an image is refused for a subagent whose model is text-only.
package: "@deepseek-ai/dsh-subagent"
files: [src/manager.ts, src/continuation.ts, lib/index.js]
role: required
only_with: "@deepseek-ai/dsh-api-session-controller"
rule:
  all: [{matches: lacks-image}, {matches: guards-image-refusal}]
insert:
  - after: MATCH
    text: " && !Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.admits($INFO)"
