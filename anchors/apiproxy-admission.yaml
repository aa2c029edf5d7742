why: The API proxy refuses a prompt that holds an image when the model is text-only.
package: "@deepseek-ai/dsh-host-apiproxy"
files: [src/api-proxy.ts, lib/index.js]
role: admission
rule:
  all: [{matches: lacks-image}, {matches: guards-image-refusal}, {matches: in-top-statement}]
insert:
  - before: TOP
    text: Reflect.set(globalThis, Symbol.for('dsh-patcher.admission'), true);
  - after: MATCH
    text: " && !Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.admits($INFO)"
