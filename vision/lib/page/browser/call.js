// Turns the block that DSH gives a card into the data that the card shows.

import { askedIn, labelOf, parseArguments, storedCall } from '../../host/formats.js'

/** The error codes of a call that was cancelled. */
const STOPPED = ['ABORTED', 'ABORTED_BEFORE_DISPATCH']
/** The error codes that DSH gives a call whose end it never saw. */
const INTERRUPTED = ['interrupted', 'TOOL_NOT_STARTED', 'TOOL_OUTCOME_UNKNOWN']

/** @param {CallBlock} block @returns {CardCall} */
export function readCall(block) {
  const args = parseArguments(block.call?.argsRaw ?? block.argsRaw)
  const named = [args.image_path, args.compare_with].flat().filter((name) => typeof name === 'string')
  const asked = { args, names: named.map(labelOf), evidence: askedIn(args) }
  if (!block.kind) return { ...asked, state: 'looking' }
  if (INTERRUPTED.includes(block.error?.code ?? '')) return { ...asked, state: 'interrupted' }

  const text = (block.content ?? []).map((part) => part.text ?? '').join('\n')
  // Before 0.2.1, a call from inside a program leaves only its text.
  const evidence = storedCall({ ...block, text, args }) ?? { ...asked.evidence, answer: text }
  const codes = [block.error?.code, evidence.failure?.code, evidence.legacy?.failure?.code]
  if (STOPPED.some((code) => codes.includes(code))) return { ...asked, evidence, state: 'stopped' }
  if (block.isError) return { ...asked, evidence, state: 'failed' }
  return { ...asked, evidence, state: evidence.steppedAside ? 'steppedAside' : 'answered' }
}
