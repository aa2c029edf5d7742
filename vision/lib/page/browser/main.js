// Puts the cards, the Evidence view and the picker into DSH's slots.

import { Card } from './card.js'
import { EvidenceView } from './evidence.js'
import { connect, ID, primitives, t } from './host.js'
import { ComposerPicker, SettingsPicker } from './picker.js'

/** @param {PageContext} ctx @param {RequireFromDsh} requireFromDsh */
export async function start(ctx, requireFromDsh) {
  await loadStylesheet(ctx)
  ctx.inject(['slots', 'locale'], (scope) => {
    connect(scope, requireFromDsh)
    if ('DisclosureRow' in primitives) fillSlot(scope, { name: 'tool.call.toolview', key: 'deepseek_vision' }, Card)
    scope.inject(['connection'], addServerViews)
  })
}

/** @param {PageContext} ctx */
function loadStylesheet(ctx) {
  return new Promise((onload, onerror) => {
    const href = new URL('style.css', import.meta.url).href
    const link = Object.assign(document.createElement('link'), { rel: 'stylesheet', href, onload, onerror })
    ctx.effect(() => {
      document.head.append(link)
      return () => link.remove()
    })
  })
}

/** @param {PageContext} ctx */
function addServerViews(ctx) {
  const evidence = { name: 'conversation.view', id: ID, order: 50, label: () => t('evidence') }
  if ('DisclosureRow' in primitives) fillSlot(ctx, evidence, EvidenceView)
  fillSlot(ctx, { name: 'conversation.input.right', id: ID }, ComposerPicker)
  fillSlot(ctx, { name: 'plugins.bundle.config', key: ID }, SettingsPicker)

  // In Settings the picker is a tab under Plugins. DSH 0.2.2 has no such tabs, so there it stays a section.
  const setting = { id: ID, order: 50, label: () => t('vision') }
  const removeSection = fillSlot(ctx, { name: 'settings.section', ...setting }, SettingsPicker)
  fillSlot(ctx, { name: 'settings.plugins.tab', ...setting }, SettingsPicker)
  ctx.slots.inject('settings.plugins.tab', removeSection)
}

/**
 * Registers a view once DSH declares the slot, which may be never. Returns a function that removes the view.
 * @param {PageContext} ctx
 * @param {{name: string, id?: string, key?: string}} entry
 * @param {Function} view
 */
function fillSlot(ctx, entry, view) {
  // With `locale`, DSH renders the view again when the language changes.
  return ctx.slots.inject(entry.name, () => ctx.slots.register({ ...entry, locale: ID }, view))
}
