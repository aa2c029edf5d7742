why: A screenshot from an MCP tool is dropped when the model is text-only.
package: "@deepseek-ai/dsh-mcp-client"
files: [src/tools.ts, lib/index.js]
role: optional
rule:
  all: [{matches: lacks-image}, {matches: guards-undeclared-image}]
insert:
  - after: MATCH
    text: " && !Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.admits($INFO)"
