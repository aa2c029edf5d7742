// The page's CSS as its author wrote it: each declaration, where it stands in its file, and a way to change it.

import { assetsLoaded, selectorOf } from './elements.js'

/** A string, a url() or an escape, inside which braces and semicolons mean nothing. */
const OPAQUE = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|url\([^)"']*\)|\\.`
const COMMENT = new RegExp(String.raw`(${OPAQUE})|/\*[^]*?\*/`, 'g')
/** A selector or a declaration, and the character that ends it. */
const STATEMENT = new RegExp(`(?=\\S)((?:${OPAQUE}|[^{};])*)([{};]|$)`, 'g')
const ADDRESS = /(@import\s*)?(?:url\(\s*(?:"([^"]*)"|'([^']*)'|([^)]*?))\s*\)|(?<=@import\s*)["']([^"']*)["'])/g

export const pageUrl = location.href.split('#')[0]
/** The text of the page and of the user's own stylesheets, by address. */
let sources = /** @type {Record<string, string>} */ ({})
const blocks = /** @type {StyleBlock[]} */ ([])
export const declarations = /** @type {StyleDeclaration[]} */ ([])

/**
 * Swaps each of the user's stylesheets for a copy that can be edited: a file:// sheet hides its rules from scripts.
 * @param {Record<string, string>} texts
 */
export async function readRules(texts) {
  sources = { [pageUrl]: '', ...texts }
  for (const { ownerNode, href, media, disabled } of [...document.styleSheets]) {
    const css = href ? sources[href] : ownerNode?.textContent
    if (!css || disabled || !(ownerNode instanceof HTMLElement)) continue
    const url = href ?? ownerNode.dataset.viteDevId ?? pageUrl
    sources[url] ??= css
    const copy = Object.assign(document.createElement('style'), { media: media.mediaText })
    copy.textContent = absolute(parse(css, url), href ?? document.baseURI)
    await new Promise((resolve) => ownerNode.replaceWith(Object.assign(copy, { onload: resolve, onerror: resolve })))
    link(copy.sheet)
  }
  await assetsLoaded()
}

/**
 * Records the rules and declarations in some CSS, and returns it with each rule's number inside, for `link`.
 * @param {string} css
 * @param {string} url
 * @param {StyleBlock[]} open the blocks that it is inside
 */
function parse(css, url, open = []) {
  const start = sources[url].includes(css) ? sources[url].indexOf(css) : NaN
  const plain = css.replace(COMMENT, (comment, kept) => kept ?? ' '.repeat(comment.length))
  return plain.replace(STATEMENT, (statement, body, end, offset) => {
    if (end === '{') {
      open.unshift({ url, offset: start + offset, declarations: [], selector: '', elements: [] })
      return body.startsWith('@') ? statement : `${statement}--block:${blocks.push(open[0]) - 1};`
    }
    const [, property, value, important] = body.match(/^([\w-]+)\s*:\s*([^]*?)\s*(!\s*important)?\s*$/i) ?? []
    if (value && open[0]) declare(open[0], property, value, !!important, start + offset)
    if (end === '}') open.shift()
    return statement
  })
}

/**
 * Makes addresses absolute, as a copy has no address, and copies imports.
 * @param {string} css
 * @param {string} base
 * @returns {string}
 */
function absolute(css, base) {
  return css.replace(ADDRESS, (whole, isImport = '', ...groups) => {
    const address = groups.slice(0, 4).find(Boolean) ?? '#'
    if (/^(#|data:)/.test(address) || !URL.canParse(address, base)) return whole
    const url = new URL(address, base).href
    if (!isImport || !sources[url] || blocks.some((block) => block.url === url)) return `${isImport} url("${url}")`
    return `@import url("data:text/css;charset=utf-8,${encodeURIComponent(absolute(parse(sources[url], url), url))}")`
  })
}

/**
 * Gives each recorded rule its live style and its elements. Unused rules go, as they slow every later edit.
 * @param {CSSStyleSheet | CSSGroupingRule | CSSStyleRule | null} group
 */
function link(group, parent = ':root') {
  for (const [index, rule] of Object.entries(group?.cssRules ?? []).reverse()) {
    if (rule instanceof CSSImportRule && rule.href.startsWith('data:')) link(rule.styleSheet)
    else if (rule instanceof CSSStyleRule) {
      const selector = rule.selectorText.replace(/(?<!\\)&/g, () => (parent.includes(',') ? `:is(${parent})` : parent))
      const hosts = selector.replace(/(?<=^| )::/g, '*::').replace(/::[\w-]+(\(.*?\))?(:[\w-]+)*/g, '')
      const elements = [...document.querySelectorAll(`:is(${hosts})`)] // :is() forgives an invalid part
      const block = blocks[parseInt(rule.style.removeProperty('--block'))] ?? {}
      Object.assign(block, { selector, elements, style: rule.style })
      link(rule, selector)
      if (!elements.length && !rule.cssRules.length) group?.deleteRule(Number(index))
    } else if (rule instanceof CSSGroupingRule && !(rule instanceof CSSScopeRule)) link(rule, parent)
  }
}

/** @param {StyleBlock} block @param {string} property */
export function declare(block, property, written = '', important = false, offset = block.offset) {
  const declaration = { block, property, written, value: written, important, offset }
  block.declarations.push(declaration)
  declarations.push(declaration)
  return declaration
}

/**
 * An element's style attribute, then the rules that match it.
 * @param {Element & Partial<ElementCSSInlineStyle>} element
 */
export function blocksOf(element) {
  const own = blocks.filter(({ elements }) => elements.includes(element))
  if (own.at(-1)?.isAttribute) return [...own.splice(-1), ...own]
  const block = { url: pageUrl, offset: NaN, declarations: [], selector: selectorOf(element), isAttribute: true }
  blocks.push({ ...block, elements: [element], style: element.style })
  parse(element.getAttribute('style') ?? '', pageUrl, blocks.slice(-1))
  return [...blocks.slice(-1), ...own]
}

/**
 * Rewrites a whole block, as an edit to the file would, and returns the old value.
 * @param {StyleDeclaration | number} which
 * @param {string | null} value null for the one that its author wrote
 */
export function setValue(which, value) {
  const declaration = typeof which === 'number' ? declarations[which] : which
  const { block, value: before } = declaration
  declaration.value = value ?? declaration.written
  const present = block.declarations.filter((each) => each.value)
  const css = present.map((each) => `${each.property}:${each.value}${each.important ? '!important' : ''}`).join(';')
  if (block.style) block.style.cssText = absolute(css, URL.canParse(block.url) ? block.url : document.baseURI)
  return before
}

/**
 * Reads the page while a declaration has another value.
 * @template T
 * @param {StyleDeclaration} declaration
 * @param {string} value
 * @param {() => T} read
 */
export function withValue(declaration, value, read) {
  const before = setValue(declaration, value)
  const result = read()
  setValue(declaration, before)
  return result
}

/**
 * Where an element's tag starts in the page's file. NaN if a script made it.
 * @param {StyleBlock} block
 */
function tagOffset({ selector, elements: [{ localName }] }) {
  const parsed = [...new DOMParser().parseFromString(sources[pageUrl], 'text/html').getElementsByTagName(localName)]
  const starts = sources[pageUrl].matchAll(/<!--[^]*?-->|<(script|style|template)\b[^]*?<\/\1>|<([\w-]+)/gi)
  const tags = [...starts].filter((tag) => tag[2]?.toLowerCase() === localName)
  return tags.length === parsed.length ? (tags[parsed.findIndex((each) => each.matches(selector))]?.index ?? NaN) : NaN
}

/**
 * A declaration for the report. Call it while no edit is in place.
 * @param {number} id
 */
export function describe(id) {
  const { block, property, written, important, offset } = declarations[id]
  const { selector, url, isAttribute, elements } = block
  const at = isAttribute ? tagOffset(block) : offset
  const lines = sources[url].slice(0, at).split('\n')
  const [line, column] = isNaN(at) ? [null, null] : [lines.length, lines[lines.length - 1].length + 1]
  const from = written || getComputedStyle(elements[0]).getPropertyValue(property)
  return {
    selector,
    property,
    from,
    url,
    line,
    column,
    in: isAttribute ? 'style attribute' : 'rule',
    add: !written,
    important,
  }
}
