why: >-
  ACP tells its client that images are not taken when the model is text-only, and refuses a prompt that holds one.
  One anchor edits both places, since neither is of use without the other.
package: "@deepseek-ai/dsh-acp"
files: [src/content.ts, lib/index.js]
role: optional
only_with: "@deepseek-ai/dsh-acp-app"
rule:
  kind: program
  all:
    - has:
        stopBy: end
        pattern: $REFUSAL
        all: [{matches: lacks-image}, {matches: guards-undeclared-image}, {matches: in-top-statement}]
    - has:
        stopBy: end
        kind: binary_expression
        all: [{pattern: $OFFER}, {pattern: "$MODEL.inputModalities?.includes($_) === $_"}]
insert:
  - before: TOP
    text: Reflect.set(globalThis, Symbol.for('dsh-patcher.acp'), true);
  - after: REFUSAL
    text: " && !Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.admits($INFO)"
  - after: OFFER
    text: " || Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.admits($MODEL) === true"
