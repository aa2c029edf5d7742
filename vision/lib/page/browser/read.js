// Reads what a conversation's log holds of a call. Nothing here touches the page.

/** DSH's codes for a call that was stopped, or cut off by a crash, and ours. */
const STOPPED = ['interrupted', 'ABORTED', 'ABORTED_BEFORE_DISPATCH', 'TOOL_NOT_STARTED', 'TOOL_OUTCOME_UNKNOWN']
/** The first release stored no code. */
const STOPPED_WITHOUT_CODE = 'The call was cancelled.'
/** The last lines of a failure, as lib/host/failure.js writes them. */
const FAILURE_END = /(?:\nThe provider said: (.*))?\n\(code: (\w+)\)$/
/** Code, an escape, and a formula, whose dollars hug it and are not followed by a digit. Failing those, a dollar. */
const DOLLAR_OR_KEPT = /(?<!`)(`+)[^`][^]*?\1|~~~[^]*?~~~|\\.|\$\$[^$]+\$\$|\$[^\s$](?:[^$\n]*[^\s$])?\$(?!\d)|\$/g

/** @param {CallBlock} block @returns {CardCall} */
export function readCall(block) {
  const evidence = block.meta?.deepseekVision
  const args = argumentsOf(block.call?.argsRaw ?? block.argsRaw)
  const questions = [args.question].flat().filter((each) => typeof each === 'string')
  const call = {
    evidence,
    question: evidence?.question || numbered(questions),
    task: taskOf(args),
    text: (block.content ?? []).map((part) => part.text ?? '').join('\n'),
  }
  if (!block.kind) return { ...call, state: 'looking' }
  if (STOPPED.includes(block.error?.code ?? '')) return { ...call, state: 'stopped' }
  if (!block.isError) return { ...call, state: evidence?.steppedAside ? 'steppedAside' : 'answered' }

  const [, said, code] = FAILURE_END.exec(call.text) ?? []
  const text = call.text.replace(FAILURE_END, '').replace(/^Error: /, '')
  const stopped = STOPPED.includes(code) || text === STOPPED_WITHOUT_CODE
  return { ...call, state: stopped ? 'stopped' : 'failed', text, said, code }
}

/** A model wrote them, and may still be writing them. @returns {Record<string, unknown>} */
function argumentsOf(argsRaw = '') {
  try {
    return JSON.parse(argsRaw) ?? {}
  } catch {
    return {}
  }
}

/** @param {Record<string, unknown>} args @returns {CardCall['task']} */
function taskOf(args) {
  if (String(args.as_file) === 'true') return 'asFile'
  return String(args.measure) === 'true' ? 'measure' : 'describe'
}

/** @param {string[]} lines */
export function numbered(lines) {
  return lines.length > 1 ? lines.map((line, index) => `${index + 1}. ${line}`).join('\n') : lines.join('')
}

/** Without the lines that lib/paste/describe.js puts round it for the chat model. @param {string} stored */
export function descriptionIn(stored) {
  return stored.replace(/^\[Image attachment=.*\]\n/, '').replace(/\n\[End of image\]$/, '')
}

/** Every Markdown image starts with `![`, so an invisible joiner between the two turns it into a link. @param {string} markdown */
export function withoutImages(markdown) {
  // With no address anywhere there is no image, and code such as `vec![1]` can be copied unchanged.
  return /\][(:]/.test(markdown) ? markdown.replaceAll('![', '!\u2060[') : markdown
}

/** DSH would set all that stands between two prices as a formula, and drop their dollar signs. @param {string} markdown */
export function withPricesKept(markdown) {
  return markdown.replace(DOLLAR_OR_KEPT, (found) => (found === '$' ? '\\$' : found))
}
