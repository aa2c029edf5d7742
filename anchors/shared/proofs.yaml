# Code whose presence shows that a gate needs no patch. An anchor names one in `retired_by`.
core-placeholders:
  because: DSH's core now turns images into text for text-only models
  package: "@deepseek-ai/dsh-llm"
  files: [src/index.ts, lib/index.js]
  mentions: \.inputModalities\s*\.includes # a file without this is not worth parsing
  # This looks like an admission gate, and must never be opened.
  rule:
    matches: lacks-image
    inside: {kind: method_definition, regex: \.messages\b, stopBy: end}
