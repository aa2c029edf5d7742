// What we use of DSH's page. `connect` sets these before anything is rendered.

import { WORDS } from './words.js'

export const ID = 'dsh-patcher-vision'

/** @type {PageContext} */
export let page
/** @type {PageModules['react']} */
export let React
/** @type {typeof React.createElement} */
export let h
/** @type {PageModules['@deepseek-ai/dsh-client-ui-primitives']} */
export let primitives
/** @type {(word: Word, values?: object) => string} */
export let t

/** @param {PageContext} ctx @param {RequireFromDsh} requireFromDsh */
export function connect(ctx, requireFromDsh) {
  page = ctx
  React = requireFromDsh('react')
  h = React.createElement
  primitives = requireFromDsh('@deepseek-ai/dsh-client-ui-primitives')
  const dictionary = (/** @type {number} */ column) =>
    Object.fromEntries(Object.entries(WORDS).map(([key, words]) => [key, words[column]]))
  ctx.effect(() => ctx.locale.register(ID, { en: dictionary(0), zh: dictionary(1) }))
  t = ctx.locale.bind(ID)
}

/** From 0.2.3 it is under a symbol, and reading `root` throws. */
export function rootContext() {
  return /** @type {PageContext} */ (Reflect.get(page, Symbol.for('cordis.root')) ?? page.root)
}

/** DSH has no call for this. From 0.2.1 its settings panel has a store; before that, we click its buttons. */
export async function openModelsPage() {
  const actions = page.slots.entries('sidebar.settings')[0]?.store?.create().actions
  if (actions?.openSection) return actions.openSection('models')
  document.querySelector('[data-slot="settings.trigger"]')?.closest('button')?.click()
  await new Promise(requestAnimationFrame)
  const models = page.slots.entries('settings.section').find((entry) => entry.options.id === 'models')
  const sections = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('[role=dialog] nav button'))
  for (const section of sections) if (section.textContent === models?.options.label()) section.click()
}
