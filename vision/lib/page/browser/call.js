// Turns the block that DSH gives a card into the data that the card shows.

import { askedIn, storedCall } from '../../host/formats.js'

/** The error codes of a call that was stopped, or cut off by a crash. */
const STOPPED = ['interrupted', 'ABORTED', 'ABORTED_BEFORE_DISPATCH', 'TOOL_NOT_STARTED', 'TOOL_OUTCOME_UNKNOWN']

/** @param {CallBlock} block @returns {CardCall} */
export function readCall(block) {
  const args = parseArguments(block.call?.argsRaw ?? block.argsRaw)
  const names = [args.image_path, args.compare_with].flat().filter((name) => typeof name === 'string')
  if (!block.kind) return { state: 'looking', names, evidence: askedIn(args) }

  const text = (block.content ?? []).map((part) => part.text ?? '').join('\n')
  // Before 0.2.1, a call from inside a program leaves only its text.
  const evidence = storedCall({ ...block, text, args }) ?? { ...askedIn(args), answer: text }
  const codes = [block.error?.code, evidence.failure?.code, evidence.legacy?.failure?.code]
  if (STOPPED.some((code) => codes.includes(code))) return { state: 'stopped', names, evidence }
  if (block.isError) return { state: 'failed', names, evidence }
  return { state: evidence.steppedAside ? 'steppedAside' : 'answered', names, evidence }
}

/**
 * A model wrote them, and may still be writing them.
 * @returns {Record<string, unknown>}
 */
function parseArguments(json = '') {
  try {
    return JSON.parse(json) ?? {}
  } catch {
    return {}
  }
}
