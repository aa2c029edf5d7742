// Words a failed look for the chat model. It invites another call only where one can help.

import { commandFor } from '../host/choices.js'
import { Failure } from '../host/failure.js'

const ENTER_KEY = 'Ask the user to enter its API key under Settings > Models in DSH.'
const OLLAMA_CONTEXT =
  "Ollama's context is 4k tokens by default, for images and answer together: the user can raise OLLAMA_CONTEXT_LENGTH."
const PROXY =
  'The request did not go through the proxy. DSH before 0.1.5 ignores HTTPS_PROXY and HTTP_PROXY unless it is ' +
  'started with NODE_USE_ENV_PROXY=1. Ask the user to set that and restart DSH, and to check NO_PROXY.'
const TOO_BIG = /context|too (large|long|many)|HTTP 413/i

/** @typedef {{route: ModelInfo, bailian: boolean, ollama: boolean, seconds: number}} Setting */

/** @param {Context} ctx */
export function changeRoute(ctx) {
  return `The user can pick another with ${commandFor(ctx, 'install', '--provider NAME --model ID')}.`
}

/** @param {Context} ctx */
export function glm4vFlashLimits(ctx) {
  return (
    'Zhipu allows glm-4v-flash one image a request, and may refuse any that is not a link. The user can switch to ' +
    `glm-4.6v-flash, which is also free: ${commandFor(ctx, 'install', '--model glm-4.6v-flash')}.`
  )
}

/** @param {Context} ctx */
function bailianRegion(ctx) {
  const command = commandFor(ctx, 'install', '--provider bailian --base-url URL')
  return (
    `A Bailian key works only in its own region and plan: ${command} sets that region's address, such as ` +
    'https://dashscope-intl.aliyuncs.com/compatible-mode/v1 for Singapore.'
  )
}

/** @param {Context} ctx @param {Fault} fault @param {Setting} setting */
export function failureFor(ctx, fault, setting) {
  const sentences = [subject(setting.route), ...adviceOn(ctx, fault, setting), 'The image was not judged.']
  return new Failure(fault.code, sentences.filter(Boolean).join(' '), { said: fault.said })
}

/** @param {Outcome} outcome @param {Tuning} tuning @param {Setting} setting */
export function cutOff({ answer, thought }, { maxTokens }, { route, ollama }) {
  const sentences = [subject(route), `was cut off before it had finished; our limit is ${maxTokens} tokens.`]
  if (thought && !answer) {
    sentences.push('It spent them on thinking. Ask the user to pick a model that does not think, such as an')
    sentences.push('"instruct" build, or to raise max_tokens in the choices file.')
  } else {
    sentences.push('Ask fewer or narrower questions.')
  }
  if (ollama) sentences.push(OLLAMA_CONTEXT)
  return new Failure('TRUNCATED', `${sentences.join(' ')} Its incomplete answer:\n${answer}`, { partial: answer })
}

/** @param {ModelInfo} route */
function subject({ provider, id }) {
  return `The vision model ${provider}/${id}`
}

/** @param {Context} ctx @param {Fault} fault @param {Setting} setting @returns {(string | false | undefined)[]} */
function adviceOn(ctx, { code, said = '', cause, retryAfterMs, bypassedProxy }, { route, bailian, ollama, seconds }) {
  const wait = retryAfterMs ? `${Math.ceil(retryAfterMs / 1000)} s` : 'a minute'
  switch (code) {
    case 'MISSING_CREDENTIAL':
      return ['has no API key.', ENTER_KEY]
    case 'INVALID_CREDENTIAL':
      return ['has a malformed API key.', ENTER_KEY]
    case 'AUTH':
      return ['refused the API key.', ENTER_KEY, bailian && bailianRegion(ctx)]
    case 'FORBIDDEN':
      return ['denied access, so the same call would fail again. Tell the user what it said.', changeRoute(ctx)]
    case 'QUOTA':
      return ['has no balance or quota left. Ask the user to top up the account or to check its limits.']
    case 'RATE_LIMIT':
      return [`is rate limited. Wait ${wait}, then call again.`]
    case 'SERVER':
      return [`keeps failing on the provider's side. Tell the user; it may work after ${wait}.`]
    case 'UNREACHABLE':
      return [
        `could not be reached (${cause}).`,
        bypassedProxy ? PROXY : "Ask the user to check the network and the route's address.",
        ollama && 'Ollama must be running.',
      ]
    case 'TIMEOUT':
      return [`timed out: a call may take ${seconds} s. Call again with fewer images or questions.`]
    case 'EMPTY_RESPONSE':
      return ['sent an empty reply. Call again with the question reworded.']
    default:
      return [
        cause ? `was not asked, because DSH refused: ${cause}.` : 'rejected the request.',
        'The same call would fail again.',
        TOO_BIG.test(said)
          ? 'Send fewer or smaller images.'
          : `Tell the user why; ${commandFor(ctx, 'doctor', '--live')} checks the route.`,
        ollama && TOO_BIG.test(said) && OLLAMA_CONTEXT,
        route.id === 'glm-4v-flash' && glm4vFlashLimits(ctx),
      ]
  }
}
