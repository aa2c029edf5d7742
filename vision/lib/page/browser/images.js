// A call's images as the vision model got them. Each is loaded once it is in view, and can be enlarged.

import { inGivenPixels } from '../../host/formats.js'
import { h, React, t } from './host.js'
import { button, Dialog, label } from './parts.js'
import { useServer } from './rpc.js'
import { sizeText } from './words.js'

/** @param {{images: EvidenceImage[], sessionId: string}} props */
export function Images({ images, sessionId }) {
  const figures = images.map((image, index) => figure(image, t('image', { number: index + 1 }), sessionId))
  return images.length > 0 && h('div', { className: 'dpv-images' }, ...figures)
}

/**
 * An image, its tiles, or its region beside a map. If nothing was sent, a copy of the whole image is shown.
 * @param {Partial<EvidenceImage>} image
 * @param {string} name
 * @param {string} sessionId
 * @param {ReactNode} [marks] drawn over it
 */
export function figure(image, name, sessionId, marks) {
  const { label: source, shown = [], region } = image
  const whole = wholeImageId(image)
  const ids = shown.length === 0 && whole && !region ? [whole] : shown.map((ref) => ref.attachmentId)
  const thumbnails = ids.map((id, index) => {
    const title = ids.length > 1 ? t('tile', { name, tile: index + 1, tiles: ids.length }) : name
    return h(Thumbnail, { key: `${index} ${id}`, id, sessionId, title, marks })
  })
  const caption = [h('b', null, name), h('span', { className: 'dpv-line', title: source }, source)]
  const tiles = h('div', { className: 'dpv-tiles' }, thumbnails)
  return h(
    'figure',
    null,
    region ? h('div', { className: 'dpv-crop' }, tiles, h(RegionMap, { image, region, sessionId })) : tiles,
    h('figcaption', { className: 'dpv-label' }, ...caption),
    region && label(regionText(image, region)),
  )
}

/** @param {Partial<EvidenceImage>} image */
export function wholeImageId({ preview, attached, id }) {
  return preview?.attachmentId ?? (attached ? id : undefined)
}

/** @param {Partial<EvidenceImage>} image @returns {Size} */
export function givenSize({ given, width = 0, height = 0 }) {
  return given ?? { width, height }
}

/** @param {Partial<EvidenceImage>} image @param {Box} region */
export function regionText(image, region) {
  return t('region', { box: inGivenPixels(image, region).join(', '), size: sizeText(givenSize(image)) })
}

/** @param {{image: Partial<EvidenceImage>, region: Box, sessionId: string}} props */
function RegionMap({ image, region, sessionId }) {
  const { ref, src } = useImage(sessionId, wholeImageId(image))
  return h('div', { ref }, map('regionMap', image, src, [inGivenPixels(image, region)]))
}

/**
 * Marks boxes, in given pixels, on a whole image. The stylesheet squeezes a long page to a readable shape.
 * @param {Word} name
 * @param {Partial<EvidenceImage>} image
 * @param {string | undefined} href
 * @param {Box[]} boxes
 */
export function map(name, image, href, boxes) {
  const { width, height } = givenSize(image)
  const squeezed = { preserveAspectRatio: 'none' }
  const props = { className: 'dpv-map', role: 'img', 'aria-label': t(name), viewBox: `0 0 ${width} ${height}` }
  return h('svg', { ...props, ...squeezed }, h('image', { href, width, height, ...squeezed }), ...boxes.map(outline))
}

/** @param {Box} box */
export function outline([x, y, width, height]) {
  return h('rect', { x, y, width, height })
}

/** @param {{id: string, sessionId: string, title: string, marks?: ReactNode}} props */
function Thumbnail({ id, sessionId, title, marks }) {
  const { ref, src, failure } = useImage(sessionId, id)
  const [enlarged, setEnlarged] = React.useState(false)
  const image = h('img', { src, alt: title })
  const enlarge = { type: 'button', 'aria-label': t('enlarge', { title }), onClick: () => setEnlarged(true) }
  return h(
    'div',
    { ref, className: 'dpv-picture' },
    src && h('button', enlarge, image, marks),
    failure && label(t('imageNotLoaded')),
    enlarged && h(Enlarged, { title, onClose: () => setEnlarged(false) }, image),
  )
}

/** @param {{title: string, onClose: () => void, children?: ReactNode}} props */
function Enlarged({ title, onClose, children }) {
  const [fitted, setFitted] = React.useState(true)
  const toggle = button(fitted ? 'actualSize' : 'fit', () => setFitted(!fitted))
  return h(
    Dialog,
    { name: title, className: 'dpv-enlarged', onClose },
    h('header', null, h('span', null, title), toggle, button('close', onClose)),
    h('div', { className: 'dpv-stage', 'data-fitted': fitted, tabIndex: 0 }, children),
  )
}

/**
 * Loads an image when the element that gets `ref` scrolls into view. The Evidence view may list hundreds.
 * @param {string} sessionId
 * @param {string | undefined} id
 */
export function useImage(sessionId, id) {
  const ref = React.useRef(/** @type {HTMLElement | null} */ (null))
  const [seen, setSeen] = React.useState(false)
  React.useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.some((each) => each.isIntersecting) && setSeen(true))
    if (ref.current) observer.observe(ref.current)
    return () => observer.disconnect()
  }, [])
  const { value, failure } = useServer('image', { sessionId, id }, { enabled: seen && Boolean(id) })
  return { ref, src: value, failure }
}
