// A route seldom declares that its model must reason, or how little it can write. Its refusal says so.

const ABOUT_REASONING = /reasoning|thinking|思考/i
const ABOUT_OUTPUT = /max(imum)?[ _]?(completion|output|new)?[ _]?tokens|output (token|limit)|in the completion/i
const CONTEXT = /context length (?:is|of) (\d+)/i
const INPUT = /(\d+) (?:input tokens|in the messages|tokens from the input)/i
const FEWEST_TOKENS = 100
const COMMON_CAP = 1024

/** Thinking costs far more than the reading itself, so it starts off where it can. @param {ModelInfo} route @param {number} maxTokens @returns {Tuning} */
export function firstTuning(route, maxTokens) {
  const tuning = { maxTokens: Math.min(maxTokens, route.defaultMaxTokens ?? Infinity) }
  return effortsOf(route).includes('off') ? { ...tuning, reasoningEffort: 'off' } : tuning
}

/** The tuning that answers a refusal, if one does. @param {ModelInfo} route @param {Tuning} tuning @param {string} words the provider's */
export function retuned(route, tuning, words) {
  if (ABOUT_OUTPUT.test(words)) {
    const maxTokens = lowerCap(tuning.maxTokens, words)
    return maxTokens >= FEWEST_TOKENS ? { ...tuning, maxTokens } : undefined
  }
  if (!ABOUT_REASONING.test(words.replaceAll(route.id, ''))) return undefined
  // Leaving the effort out would not do: for most providers DSH then sends "off" too.
  const efforts = effortsOf(route)
  const reasoningEffort = efforts[efforts.indexOf(tuning.reasoningEffort ?? 'off') + 1]
  return reasoningEffort ? { ...tuning, reasoningEffort } : undefined
}

/** A limit that is what the input leaves of the context says nothing of the next look. @param {string} words */
export function dependsOnInput(words) {
  return /context/i.test(words)
}

/** @param {number} refused @param {string} words */
function lowerCap(refused, words) {
  const [context, input] = [CONTEXT.exec(words), INPUT.exec(words)]
  if (context && input) return Math.min(Number(context[1]) - Number(input[1]), refused - 1)
  const numbers = words.replace(/\b(\d{1,2}),(\d{3})\b/g, '$1$2').match(/(?<![\w.-])\d+(?![\w-])/g) ?? []
  const named = numbers.map(Number).filter((number) => number >= FEWEST_TOKENS && number < refused)
  if (named.length > 0) return Math.max(...named)
  return Math.min(COMMON_CAP, Math.floor(refused / 2))
}

/** The least first. @param {ModelInfo} route */
function effortsOf(route) {
  return route.reasoning?.efforts.map(({ id }) => id) ?? []
}
