why: A conversation that holds an image cannot switch to a text-only model.
package: "@deepseek-ai/dsh-host-apiproxy"
files: [src/api-proxy.ts, lib/index.js]
role: required
retired_by: core-placeholders
rule:
  matches: lacks-image
  inside:
    matches: branch
    field: condition
    stopBy: end
    has:
      field: consequence
      has: {kind: string_fragment, regex: ^model-unavailable$, stopBy: end}
insert:
  - after: MATCH
    text: " && !Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.pointsFor($INFO)"
