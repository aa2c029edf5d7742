// What DSH's page lends us. `connect` fills it in before anything is drawn.

import { WORDS } from './words.js'

export const ID = 'dsh-patcher-vision'

/** @type {PageContext} */
export let page
/** @type {PageReact} */
export let React
/** @type {PageReact['createElement']} */
export let h
/** DSH's own components. @type {Record<string, unknown>} */
export let primitives
/** @type {Translate} */
export let t

/** @param {PageContext} ctx @param {(name: string) => any} fromHost */
export function connect(ctx, fromHost) {
  page = ctx
  React = fromHost('react')
  h = React.createElement
  primitives = fromHost('@deepseek-ai/dsh-client-ui-primitives')
  const inLanguage = (/** @type {number} */ column) =>
    Object.fromEntries(Object.entries(WORDS).map(([key, words]) => [key, words[column]]))
  ctx.effect(() => ctx.locale.register(ID, { en: inLanguage(0), zh: inLanguage(1) }))
  t = ctx.locale.bind(ID)
}

/** Calls lib/page/server.js, and never throws. A problem is a key of WORDS. @param {string} channel @param {string} method @returns {Promise<Reply>} */
async function call(channel, method, payload = {}) {
  try {
    const result = await page.get('connection').rpc.call(channel, method, payload)
    return result.ok ? { value: result.value } : { problem: result.error.message }
  } catch (error) {
    // DSH gives the status only in words. These two say that it is running, and has no such channel any more.
    return { problem: /HTTP 40[45]/.test(String(error)) ? 'REMOVED' : 'NO_CONNECTION' }
  }
}

export const callPicker = call.bind(null, `/${ID}`)
export const callLooks = call.bind(null, `/${ID}-looks`)

/** DSH has no call for this. From 0.2.1 its settings panel has a store; before, there are only its buttons. */
export async function openModelsPage() {
  const actions = page.slots.entries('sidebar.settings')[0]?.store?.create().actions
  if (actions?.openSection) return actions.openSection('models')
  document.querySelector('[data-slot="settings.trigger"]')?.closest('button')?.click()
  await new Promise(requestAnimationFrame)
  const models = page.slots.entries('settings.section').find((entry) => entry.options.id === 'models')
  const sections = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('[role=dialog] nav button'))
  for (const section of sections) if (section.textContent === models?.options.label()) section.click()
}
