// Puts the cards, the Evidence view and the picker into DSH's slots.

import { Card } from './card.js'
import { EvidenceView } from './evidence.js'
import { connect, ID, primitives, t } from './host.js'
import { Picker, PickerSetting } from './picker.js'

/** @param {PageContext} ctx @param {(name: string) => any} fromHost */
export async function start(ctx, fromHost) {
  await addStyle(ctx)
  ctx.inject(['slots', 'locale'], (scope) => void orLeftOut(() => mount(scope, fromHost)))
}

/** @param {PageContext} ctx */
function addStyle(ctx) {
  return new Promise((onload, onerror) => {
    const href = new URL('style.css', import.meta.url).href
    const link = Object.assign(document.createElement('link'), { rel: 'stylesheet', href, onload, onerror })
    ctx.effect(() => {
      document.head.append(link)
      return () => link.remove()
    })
  })
}

/** @param {PageContext} ctx @param {(name: string) => any} fromHost */
function mount(ctx, fromHost) {
  connect(ctx, fromHost)
  const hasCards = Boolean(primitives.DisclosureRow)
  if (hasCards) fill(ctx, 'tool.call.toolview', { key: 'deepseek_vision' }, Card)
  ctx.inject(['connection'], (scope) => {
    if (hasCards) fill(scope, 'conversation.view', { id: ID, order: 50, label: () => t('evidence') }, EvidenceView)
    fill(scope, 'settings.plugins.tab', { id: ID, order: 50, label: () => t('vision') }, PickerSetting)
    fill(scope, 'conversation.input.right', { id: ID }, Picker)
  })
}

/** It waits for the slot, for ever on a host that has none. @param {PageContext} ctx @param {string} name @param {object} entry @param {Function} view */
function fill(ctx, name, entry, view) {
  // Naming our words makes DSH draw the view again when the language changes.
  ctx.slots.inject(name, () => orLeftOut(() => ctx.slots.register({ name, locale: ID, ...entry }, view)))
}

/** @param {() => unknown} add */
function orLeftOut(add) {
  try {
    return add()
  } catch (error) {
    console.warn(`${ID} left out a part that this DSH cannot show.`, error)
    return () => {}
  }
}
