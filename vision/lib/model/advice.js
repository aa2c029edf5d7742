// Words the failures of model/ and consent/ for the chat model. It invites another call only where one can help, and names the
// `dsh-patcher` command only to users who have it.

import { commandFor, hasCommand, profileName } from '../host/choices.js'

const ENTER_KEY = 'Ask the user to enter its API key under Settings > Models in DSH.'
const BAILIAN_REGION = "A Bailian key works only in its own region and plan, so the route's address must be theirs."
const SMALL_CONTEXT = "The server's context may be too small. In Ollama, the user can raise OLLAMA_CONTEXT_LENGTH."
const PROXY =
  'The request did not go through the proxy. DSH before 0.1.5 ignores HTTPS_PROXY and HTTP_PROXY unless it is ' +
  'started with NODE_USE_ENV_PROXY=1. Ask the user to set that and restart DSH, and to check NO_PROXY.'

/**
 * The whole text of a failure but for its code. Undefined for a code that another part raises.
 * @param {Context} ctx
 * @param {FailureData} failure
 */
export function adviceFor(ctx, failure) {
  if (failure.code === 'ABORTED') return 'The call was cancelled.'
  if (failure.code === 'NO_ROUTE') return noRoute(ctx, failure.values)
  if (failure.code === 'NOT_APPROVED') return notApproved(ctx, failure.values)
  const sentences = requestAdvice(ctx, failure)?.filter(Boolean)
  if (!sentences) return undefined

  const { provider, model, said, status, providerCode } = /** @type {RequestFailure} */ (failure.values)
  const advice = `The vision model ${provider}/${model} ${sentences.join(' ')}`
  if (failure.code === 'TRUNCATED') return `${advice} Its incomplete answer:\n${failure.values.partial}`
  const labels = [status && `HTTP ${status}`, providerCode].filter(Boolean).join(', ')
  const quote = said || labels ? `\nThe provider said: ${said}${labels && ` (${labels})`}` : ''
  return `${advice} The image was not judged.${quote}`
}

/**
 * The sentences that follow "The vision model provider/model". False stands for one that does not apply.
 * @param {Context} ctx
 * @param {FailureData} failure
 * @returns {(string | false | undefined)[] | undefined}
 */
function requestAdvice(ctx, { code, values }) {
  const wait = 'retryAfterSeconds' in values ? `${Math.ceil(Number(values.retryAfterSeconds))} s` : 'a minute'
  switch (code) {
    case 'MISSING_CREDENTIAL':
      return values.cause === 'SIGNED_OUT'
        ? ['needs a DeepSeek account. Ask the user to sign in.']
        : ['has no API key.', ENTER_KEY]
    case 'INVALID_CREDENTIAL':
      return ['has a malformed API key.', ENTER_KEY]
    case 'AUTH':
      return ['refused the API key.', ENTER_KEY, values.address?.endsWith('.aliyuncs.com') && BAILIAN_REGION]
    case 'FORBIDDEN':
      return ['denied access, so the same call would fail again. Tell the user what it said.', howToPick(ctx)]
    case 'QUOTA':
      return ['has no balance or quota left. Ask the user to top up the account or to check its limits.']
    case 'RATE_LIMIT':
      return [`is rate limited. Wait ${wait}, then call again.`]
    case 'SERVER':
      return [`keeps failing on the provider's side. Tell the user; it may work after ${wait}.`]
    case 'UNREACHABLE': {
      const check = values.local ? 'that its server is running' : 'the network'
      const step = values.cause === 'PROXY' ? PROXY : `Ask the user to check ${check}, and the route's address.`
      return [`could not be reached (${values.errorCode ?? 'the connection was lost'}).`, step]
    }
    case 'TIMEOUT':
      return [`timed out: a call may take ${values.seconds} s. Call again with fewer images or questions.`]
    case 'EMPTY_RESPONSE':
      return ['sent an empty reply. Call again with the question reworded.']
    case 'TRUNCATED': {
      const thinks =
        'It spent them on thinking. Ask the user to pick a model that does not, such as an "instruct" build.'
      const step = values.cause === 'THINKING' ? thinks : 'Ask fewer or narrower questions.'
      return [`was cut off; our limit is ${values.maxTokens} tokens.`, step, values.local && SMALL_CONTEXT]
    }
    case 'REJECTED':
      return rejected(ctx, values)
  }
}

/** @param {Context} ctx @param {ModelFailures['REJECTED']} values */
function rejected(ctx, { cause, local, status, images = 1 }) {
  const final = 'so the same call would fail again. Tell the user why.'
  if (cause === 'DSH') return ['was not asked, because DSH refused. Tell the user why.', howToPick(ctx)]
  if (cause === 'CONTENT') return [`refused the content of this image or question, ${final}`]
  if (cause === 'TOO_BIG') {
    return ['cannot take this much. Send fewer or smaller images.', local && status !== 413 && SMALL_CONTEXT]
  }
  const oneAtATime = `It held ${images} images, and some servers take only one: you can ask about each by itself.`
  return [`rejected the request, ${final}`, images > 1 ? oneAtATime : howToPick(ctx)]
}

/** @param {Context} ctx @param {ModelFailures['NO_ROUTE']} values */
function noRoute(ctx, values) {
  switch (values.cause) {
    case 'NOT_CHOSEN':
      return `No vision model is chosen, so nothing was sent. ${howToPick(ctx)}`
    case 'CHOICES_DAMAGED': {
      const file = `dsh-patcher/${profileName(ctx)}.choices.json in DSH's home`
      return `Nothing was sent: ${file} is damaged. Ask the user to correct or delete it. ${howToPick(ctx)}`
    }
    case 'AMBIGUOUS':
      return `Several providers have ${values.wanted}. Ask the user which is meant: ${values.offered.join(' or ')}.`
    case 'NO_MODEL': {
      const others = values.offered.length > 0 ? ` Models that do: ${values.offered.join(', ')}.` : ''
      return `DSH has no model ${values.wanted} that declares image input.${others} ${howToPick(ctx)}`
    }
  }
}

/** @param {Context} ctx @param {ModelFailures['NOT_APPROVED']} values */
function notApproved(ctx, values) {
  if (values.cause !== 'PROVIDER') {
    const reason = values.cause === 'ADDRESS' ? 'it is not a public address' : 'it is another computer'
    return (
      `${values.target} was not contacted: ${reason}, and the user has neither named nor approved it. ` +
      'Do not try another way to it. The user can allow it by writing that address in a message.'
    )
  }
  const command = hasCommand(ctx) ? `, or by running ${commandFor(ctx, 'install', '--allow', values.provider)}` : ''
  return (
    `Nothing was sent: the user has not approved ${values.provider}/${values.model}, which is another provider's. ` +
    'Leave model out to use the chosen one. Only the user may allow it: in the approval prompt, by picking it ' +
    `with the eye button beside DSH's model selector${command}. Do none of these for them.`
  )
}

/** @param {Context} ctx */
function howToPick(ctx) {
  const command = hasCommand(ctx) ? `, or with ${commandFor(ctx, 'install', '--provider NAME --model ID')}` : ''
  return `The user can pick a vision model with the eye button beside DSH's model selector${command}.`
}
