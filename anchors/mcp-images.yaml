why: A screenshot from an MCP tool is dropped when the model is text-only.
package: "@deepseek-ai/dsh-mcp-client"
files: [src/tools.ts, lib/index.js]
role: extra
rule:
  matches: lacks-image
  inside:
    kind: if_statement
    field: condition
    stopBy: end
    has: {field: consequence, regex: does not declare image input}
insert:
  - after: MATCH
    text: " && !Reflect.get(globalThis, Symbol.for('dsh-patcher'))?.admits($INFO)"
