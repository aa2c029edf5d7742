// Decides which chat models get images themselves. The swap, the tool, the picker and `status` all ask here.

import { readChoices } from '../host/choices.js'
import { isTextOnly, modelInfo } from '../host/models.js'
import { choiceIsLost, hasHostedDefault, routeSettings } from '../host/route.js'
import { isLoopback } from './addresses.js'

/**
 * Whether a chat model gets images, and not text in their place. DSH reports a model that it cannot resolve.
 * @param {Context} ctx
 * @param {Route} chat
 */
export async function getsImages(ctx, chat) {
  return !keptFrom(ctx, chat) && !(await modelInfo(ctx, chat).then(isTextOnly, () => true))
}

/**
 * A vision model on this machine keeps images from a chat model that is not. An unknown place counts the safe way:
 * the vision model may be on this machine, and the chat model may not.
 * @param {Context} ctx
 * @param {{provider: string}} chat
 */
export function keptFrom(ctx, chat) {
  const choices = readChoices(ctx)
  if (chat.provider === choices.provider) return false // the images go there in any case
  const mayBeLocal = choices.provider ? placeOf(ctx, choices.provider) !== 'elsewhere' : choiceIsLost(ctx, choices)
  return mayBeLocal && placeOf(ctx, chat.provider) !== 'here'
}

/**
 * Unknown for a provider that is gone, or whose address is malformed or is another plugin's to know.
 * @param {Context} ctx
 * @param {string} provider
 * @returns {'here' | 'elsewhere' | 'unknown'}
 */
function placeOf(ctx, provider) {
  const address = routeSettings(ctx, provider)?.baseURL
  if (!address) return hasHostedDefault(ctx, provider) ? 'elsewhere' : 'unknown'
  const host = URL.parse(address)?.hostname
  if (!host) return 'unknown'
  return isLoopback(host) ? 'here' : 'elsewhere'
}
