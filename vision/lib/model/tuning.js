// Routes seldom declare that their model must reason, or how little it can write, so we learn it from a refusal.

const ABOUT_REASONING = /reasoning|thinking|思考/i
/** The limit's names in providers' APIs, such as max_tokens and maxOutputTokens, and in their prose. */
const ABOUT_OUTPUT = /max(imum)?[ _-]?(completion|output|new)?[ _-]?tokens|output (token|limit)|in the completion/i
const LOWER_CAP = 1024

/** The effort that each model last accepted. A lower cap is not cached: one large input may have been its cause. */
const acceptedEfforts = new Map()

/**
 * Reasoning starts switched off where it can be, since it costs far more than the reading itself.
 * @param {ModelInfo} route
 * @param {number} maxTokens
 * @returns {Tuning}
 */
export function firstTuning(route, maxTokens) {
  const reasoningEffort = acceptedEfforts.get(JSON.stringify(route)) ?? effortsOf(route).find((id) => id === 'off')
  const tuning = { maxTokens: Math.min(maxTokens, route.defaultMaxTokens ?? Infinity) }
  return reasoningEffort ? { ...tuning, reasoningEffort } : tuning
}

/** @param {ModelInfo} route @param {Tuning} accepted */
export function rememberTuning(route, accepted) {
  acceptedEfforts.set(JSON.stringify(route), accepted.reasoningEffort)
}

/**
 * The tuning to try after a refusal, if the provider's message is about one of its settings.
 * @param {ModelInfo} route
 * @param {Tuning} refused
 * @param {import('./classify.js').Finding} failure
 */
export function tuningAfterRefusal(route, refused, { code, values: { said = '' } }) {
  // A gateway may pass a refused limit on as a 500.
  const mayBeTheLimit = ['REJECTED', 'SERVER'].includes(code) && ABOUT_OUTPUT.test(said)
  if (mayBeTheLimit && refused.maxTokens > LOWER_CAP) return { ...refused, maxTokens: LOWER_CAP }
  if (code !== 'REJECTED' || !ABOUT_REASONING.test(said.replaceAll(route.id, ''))) return undefined
  // Leaving the effort out would not help: for most providers DSH then sends "off" too.
  const efforts = effortsOf(route)
  const reasoningEffort = efforts[efforts.indexOf(refused.reasoningEffort ?? 'off') + 1]
  return reasoningEffort ? { ...refused, reasoningEffort } : undefined
}

/** @param {ModelInfo} route @returns {string[]} from the lowest to the highest */
function effortsOf(route) {
  return route.reasoning?.efforts.map(({ id }) => id) ?? []
}
