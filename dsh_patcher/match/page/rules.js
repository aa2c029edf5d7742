// The page's CSS as its author wrote it: each declaration, where it stands in its file, and a way to change it.

import { assetsLoaded, selectorOf } from './elements.js'

const OPAQUE = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|url\([^)"']*\)|\\.`
const COMMENT = new RegExp(String.raw`(${OPAQUE})|/\*[^]*?\*/`, 'g')
const STATEMENT = new RegExp(`(?=\\S)((?:${OPAQUE}|[^{};])*)([{};]|$)`, 'g')
const ADDRESS = /(@import\s*)?(?:url\(\s*(?:"([^"]*)"|'([^']*)'|([^)]*?))\s*\)|(?<=@import\s*)["']([^"']*)["'])/g

/** The text of the page and of the user's own stylesheets, by address. */
let sources = /** @type {Record<string, string>} */ ({})
/** @type {StyleBlock[]} */
const blocks = []
/** @type {Map<Element, StyleBlock>} */
const attributes = new Map()
/** @type {Declaration[]} */
export const declarations = []
const pageUrl = location.href.split('#')[0]

/**
 * Swaps each of the user's stylesheets for a copy that can be edited: a file:// sheet hides its rules from scripts.
 * @param {Record<string, string>} texts
 */
export async function readRules(texts) {
  sources = texts
  for (const { ownerNode, href, media, disabled } of [...document.styleSheets]) {
    const css = href ? sources[href] : ownerNode?.textContent
    if (!css || disabled || !(ownerNode instanceof HTMLElement)) continue
    const url = href ?? ownerNode.dataset.viteDevId ?? pageUrl
    const copy = Object.assign(document.createElement('style'), { media: media.mediaText })
    copy.textContent = numbered(css, url, href ?? document.baseURI)
    await new Promise((resolve) => ownerNode.replaceWith(Object.assign(copy, { onload: resolve, onerror: resolve })))
    link(copy.sheet?.cssRules ?? [])
  }
  await assetsLoaded()
}

/**
 * Records a stylesheet's rules, and returns it with each rule's number inside, by which `link` finds it again.
 * @param {string} css
 * @param {string} url
 * @param {string} base
 * @returns {string}
 */
function numbered(css, url, base) {
  const text = sources[url] ?? (url === pageUrl ? '' : css)
  const start = text.indexOf(css)
  const marked = parse(css, [], (offset) => {
    const block = { url, text, offset: start < 0 ? -1 : start + offset, elements: [], declarations: [] }
    blocks.push(/** @type {StyleBlock} */ (/** @type {unknown} */ (block)))
    return blocks[blocks.length - 1]
  })
  return absolute(marked, base)
}

/** @param {string} css @param {StyleBlock[]} open @param {(offset: number) => StyleBlock} newBlock */
function parse(css, open, newBlock) {
  const starts = [0]
  const plain = css.replace(COMMENT, (comment, kept) => kept ?? ' '.repeat(comment.length))
  return plain.replace(STATEMENT, (statement, body, end, offset) => {
    if (end === '{') {
      open.unshift(newBlock(offset))
      starts.unshift(offset)
      return body.startsWith('@') ? statement : `${statement}--block:${blocks.length - 1};`
    }
    const [, property, value, important] = body.match(/^([\w-]+)\s*:\s*([^]*?)\s*(!\s*important)?\s*$/i) ?? []
    if (value && open[0]) declare(open[0], property, value, !!important, offset - starts[0])
    if (end === '}') [open, starts].forEach((stack) => stack.shift())
    return statement
  })
}

/**
 * Makes addresses absolute, since the copy has no address of its own, and copies imported sheets too.
 * @param {string} css
 * @param {string} base
 */
function absolute(css, base) {
  return css.replace(ADDRESS, (whole, isImport = '', ...groups) => {
    const address = groups.slice(0, 4).find(Boolean) ?? '#'
    if (/^(#|data:)/.test(address) || !URL.canParse(address, base)) return whole
    const url = new URL(address, base).href
    if (!isImport || !sources[url] || blocks.some((block) => block.url === url)) return `${isImport} url("${url}")`
    return `@import url("data:text/css;charset=utf-8,${encodeURIComponent(numbered(sources[url], url, url))}")`
  })
}

/** @param {Iterable<CSSRule>} rules @param {string} [parent] */
function link(rules, parent = ':root') {
  for (const rule of rules) {
    if (rule instanceof CSSImportRule && rule.href.startsWith('data:')) link(rule.styleSheet?.cssRules ?? [])
    else if (rule instanceof CSSStyleRule) {
      const selector = rule.selectorText.replaceAll('&', parent.includes(',') ? `:is(${parent})` : parent)
      const hosts = selector.replace(/(?<=^|, )::(before|after)/g, '*').replace(/::(before|after|placeholder)/g, '')
      const elements = /[>+~ ](,|$)/.test(hosts) ? [] : [...document.querySelectorAll(hosts)]
      Object.assign(blocks[parseInt(rule.style.removeProperty('--block'))] ?? {}, {
        selector,
        elements,
        style: rule.style,
      })
      link(rule.cssRules, selector)
    } else if (rule instanceof CSSGroupingRule) link(rule.cssRules, parent)
  }
}

/** @param {StyleBlock} block @param {string} property */
export function declare(block, property, written = '', important = false, offset = 0) {
  const declaration = { block, property, written, value: written, important, offset }
  block.declarations.push(declaration)
  return declaration
}

/**
 * An element's style attribute, then the rules that match it.
 * @param {Element} element
 */
export function blocksOf(element) {
  if (!attributes.has(element) && (element instanceof HTMLElement || element instanceof SVGElement)) {
    const place = { url: pageUrl, text: sources[pageUrl] ?? '', offset: -1, isAttribute: true }
    const block = {
      ...place,
      selector: selectorOf(element),
      elements: [element],
      style: element.style,
      declarations: [],
    }
    parse(element.getAttribute('style') ?? '', [block], () => block)
    attributes.set(element, block)
  }
  return [attributes.get(element) ?? [], blocks.filter((block) => block.elements.includes(element))].flat()
}

/**
 * Rewrites a declaration's whole block, as an edit to the file would, and returns the value that it had.
 * @param {Declaration | number} which
 * @param {string} value
 */
export function setValue(which, value) {
  const declaration = typeof which === 'number' ? declarations[which] : which
  const { block, value: before } = declaration
  declaration.value = value
  const lines = block.declarations.map((each) => `${each.property}:${each.value}${each.important ? '!important' : ''}`)
  const css = lines.filter((_, index) => block.declarations[index].value).join(';')
  block.style.cssText = absolute(css, URL.canParse(block.url) ? block.url : document.baseURI)
  return before
}

/**
 * Where an element's tag starts in the page's file, or -1 if a script made it.
 * @param {StyleBlock} block
 */
function tagOffset({ selector, text, elements: [{ localName }] }) {
  const parsed = new DOMParser().parseFromString(text, 'text/html')
  const found = [...parsed.getElementsByTagName(localName)]
  const starts = text.matchAll(/<!--[^]*?-->|<(script|style|template)\b[^]*?<\/\1>|<([\w-]+)/gi)
  const tags = [...starts].filter((tag) => tag[2]?.toLowerCase() === localName)
  return tags.length === found.length ? (tags[found.findIndex((each) => each.matches(selector))]?.index ?? -1) : -1
}

/**
 * A declaration as it stands before any edit, for the report.
 * @param {number} id
 */
export function describe(id) {
  const { block, property, written, important, offset } = declarations[id]
  const at = block.isAttribute ? tagOffset(block) : block.offset < 0 ? -1 : block.offset + offset
  const lines = block.text.slice(0, at).split('\n')
  return {
    selector: block.selector,
    property,
    from: written || getComputedStyle(block.elements[0]).getPropertyValue(property),
    url: block.url,
    line: at < 0 ? null : lines.length,
    column: at < 0 ? null : lines[lines.length - 1].length + 1,
    in: block.isAttribute ? 'style attribute' : 'rule',
    add: !written,
    important,
  }
}
