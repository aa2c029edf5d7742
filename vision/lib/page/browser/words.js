// Everything that the page says: English, then Chinese.

import { FAILURES } from './words-failures.js'

const CARDS = {
  vision: ['Vision', '视觉'],
  look: ['Describe in full', '完整描述'],
  measure: ['Measure', '测量'],
  asFile: ['Give as a file', '提供为文件'],
  looking: ['Looking…', '查看中…'],
  failed: ['Failed', '失败'],
  stopped: ['Stopped', '已停止'],
  stoppedHint: ['The call was stopped before it had an answer.', '调用在得到回答之前已停止。'],
  interrupted: ['Interrupted', '已中断'],
  interruptedHint: [
    'DSH never got the end of this call, as happens when it is restarted or crashes. Ask again.',
    'DSH 没有收到这次调用的结果，通常是因为它重启或崩溃了。请再问一次。',
  ],
  steppedAside: ['Left to the chat model', '交由对话模型查看'],
  askedAbout: ['Asked about', '请求查看'],
  question: ['Question', '问题'],
  summary: ['Summary', '摘要'],
  answer: ['Answer', '回答'],
  textFound: ['Text found', '识别到的文字'],
  uncertainties: ['Uncertainties', '不确定之处'],
  files: ['Saved as', '已保存为'],
  notes: ['Notes', '备注'],
  said: ['The provider said: {said}', '提供方的原话：{said}'],
  seconds: ['{seconds} s', '{seconds} 秒'],
  tokens: ['{in} tokens in, {out} out', '输入 {in} token，输出 {out} token'],
  noModel: ['no model was called', '未调用模型'],
  image: ['Image {number}', '图 {number}'],
  tile: ['{name}, tile {tile} of {tiles}', '{name}，第 {tile}/{tiles} 块'],
  region: ['Region [{box}] of {size}', '{size} 中的区域 [{box}]'],
  regionMap: ['Where the region lies', '区域所在的位置'],
  enlarge: ['Enlarge {title}', '放大{title}'],
  actualSize: ['Actual size', '实际大小'],
  fit: ['Fit to window', '适应窗口'],
  close: ['Close', '关闭'],
  imageNotLoaded: ['The image could not be loaded.', '无法加载图片。'],
  copy: ['Copy', '复制'],
  copied: ['Copied', '已复制'],
  evidence: ['Evidence', '证据'],
  loading: ['Loading…', '加载中…'],
  noLooks: ['No image has been looked at in this conversation yet.', '此对话还没有查看过图片。'],
  subagents: ["A subagent's looks are listed in its own conversation.", '子代理查看的图片列在它自己的对话中。'],
  describeMode: ['Describe mode', '描述模式'],
  description: ['Description', '描述'],
  notDescribed: ['No description is stored for this image yet.', '这张图片还没有已保存的描述。'],
}

const MEASUREMENTS = {
  measurement: ['Measurement', '测量结果'],
  mainColours: ['Main colours', '主要颜色'],
  identical: ['The images are identical, pixel for pixel.', '两张图片逐像素完全相同。'],
  same: [
    'No differences, beyond anti-aliasing, compression and 1 px moves.',
    '除抗锯齿、压缩和 1 像素位移外没有差异。',
  ],
  unaligned: ['The images have too little in common to be compared.', '两张图片的共同之处太少，无法比较。'],
  different: ['Differences found: {total}.', '发现 {total} 处差异。'],
  sizes: ['A is {first} and B is {second}.', 'A 为 {first}，B 为 {second}。'],
  scales: [
    '{larger} is drawn at {factor} times the scale of {smaller}.',
    '{larger} 的倍率是 {smaller} 的 {factor} 倍。',
  ],
  lengthsInA: ["Lengths are in A's pixels.", '长度按 A 的像素计。'],
  alsoInB: ["{length} ({pixels} px at B's scale)", '{length}（按 B 的倍率为 {pixels} 像素）'],
  regionOnly: ['Only the region was compared.', '只比较了所选区域。'],
  firstListed: ['The first {count} are listed.', '下面列出前 {count} 处。'],
  approximate: [
    'The images differ in compression, scale or smoothing, so colours are approximate, and a slight change of colour, border or radius can be missed.',
    '两张图片的压缩、倍率或平滑方式不同，颜色为近似值，颜色、边框或圆角的细微变化可能被漏掉。',
  ],
  map: ['Where it lies in A', '在 A 中的位置'],
  repeats: ['Further places like it: {count}.', '另有 {count} 处相同。'],
  step: ['Relative to the content before it, this is {moves} in B.', '相对于它前面的内容，此处在 B 中{moves}。'],
  stepRepeats: ['Further places where the gap differs by as much: {count}.', '另有 {count} 处间距有同样的差异。'],
  narrower: ['{pixels} px narrower', '窄了 {pixels} 像素'],
  left: ['{pixels} px further left', '左移 {pixels} 像素'],
  right: ['{pixels} px further right', '右移 {pixels} 像素'],
  up: ['{pixels} px higher', '上移 {pixels} 像素'],
  down: ['{pixels} px lower', '下移 {pixels} 像素'],
  and: [' and ', '并'],
}

/** @type {Record<DifferenceKind, string[]>} */
const DIFFERENCES = {
  transparency: ['Only {side} is transparent here.', '此处只有 {side} 是透明的。'],
  background: ["The page's background colour differs.", '页面背景色不同。'],
  font: [
    'Most text differs, as in another font. This hides other differences.',
    '大部分文字不同，疑为字体不同，会掩盖其他差异。',
  ],
  scrollbar: ['{side} has a scrollbar, so its page is {narrower}.', '{side} 有滚动条，页面{narrower}。'],
  shift: ['In B, the content that starts here is {moves}.', 'B 中从此处开始的内容{moves}。'],
  fill: ['The fill colour differs.', '填充色不同。'],
  ink: ['The colour of text, an icon or a line differs.', '文字、图标或线条的颜色不同。'],
  corners: ['The corners differ.', '边角不同。'],
  missing: ['This is only in A.', '仅 A 中有此内容。'],
  added: ['This is only in B.', '仅 B 中有此内容。'],
  cutOff: ['B ends before this.', 'B 在此之前已结束。'],
  extra: ['B goes on past this edge.', 'B 超出此边缘后还有内容。'],
  changed: ['The text or shape differs.', '文字或形状不同。'],
}

/** @type {Record<Note['code'], string[]>} */
const NOTES = {
  TEXT: ['{text}', '（旧版备注）{text}'],
  MAY_BE_CUT_OFF: ['The answer may be cut off.', '回答可能不完整。'],
  NO_ORIGINAL: ["Only DSH's {to} copy of {label} was available.", '{label} 只有 DSH 保存的 {to} 副本可用。'],
  FIRST_FRAME: ['Only the first frame of {label} was used.', '只使用了 {label} 的第一帧。'],
  FIRST_PAGE: ['Only the first page of {label} was used.', '只使用了 {label} 的第一页。'],
  NOT_DRAWN: ['Some parts of the SVG {label} could not be drawn.', 'SVG 图片 {label} 的部分内容无法绘制。'],
  FLATTENED: ['What is transparent in {label} was made {colour}.', '{label} 的透明部分已填充为 {colour}。'],
  SCALED: ['{label} was scaled down from {from} to {to}.', '{label} 已从 {from} 缩小到 {to}。'],
  ENLARGED: ['{label} was enlarged from {from} to {to}.', '{label} 已从 {from} 放大到 {to}。'],
  TILED: ['{label} was sent as {count} tiles.', '{label} 分 {count} 块发送。'],
  PADDED: ['{label} was padded to {side} px a side.', '{label} 已补边到每边 {side} 像素。'],
  CLIPPED: [
    'The region runs over the edge of {label}, and was cut short.',
    '区域超出 {label} 的边缘，已裁去超出的部分。',
  ],
  SAME_PART: ['{label} was cut where it has the same content.', '{label} 截取的是相同内容所在的位置。'],
  SAME_POSITION: [
    '{label} could not be aligned, and was cut at the same position.',
    '{label} 无法对齐，改为截取相同的位置。',
  ],
  MEASURED_AS_PASTED: [
    "The chat model knows {label} as DSH's {nominal} copy, so the numbers that it gives may be smaller.",
    '对话模型拿到的 {label} 是 DSH 的 {nominal} 副本，因此它给出的数值可能更小。',
  ],
  SHRUNK: [
    'Measured at 1/{factor} of the full size, so lengths can be off by {factor} px.',
    '按原尺寸的 1/{factor} 测量，长度可能有 {factor} 像素的误差。',
  ],
  SENT_SMALLER: [
    'The provider refused the first request, so a smaller copy was sent.',
    '提供方拒绝了首次请求，已改发缩小后的图片。',
  ],
  CLOSE_UPS: ['The question covers {count} of the {total} differences.', '提问涵盖 {total} 处差异中的 {count} 处。'],
}

const PICKER = {
  route: ['Vision model', '视觉模型'],
  routeHint: ['Looks at images for text-only models.', '替纯文本模型查看图片。'],
  imagesGoTo: ['Images go to', '图片发送给'],
  nowhere: ['No model', '无'],
  notChosen: ['Not chosen', '未选择'],
  chatModel: ['Chat model', '对话模型'],
  chatSees: ['This chat model gets the images itself.', '此对话模型会直接接收图片。'],
  otherwise: ['Zooms, and looks for text-only models, go to', '局部放大及纯文本模型的看图请求发送给'],
  isDefault: ['Until you choose, only chats on DeepSeek use it.', '在你选择之前，仅 DeepSeek 的对话会使用它。'],
  lastLookFailed: ['The last look failed', '上一次查看失败'],
  test: ['Test', '测试'],
  testing: ['Showing it a picture of a number…', '正在让它识别图中的数字…'],
  testPassed: ['It works: it read {number} in {seconds} s.', '测试通过：它用 {seconds} 秒读出了 {number}。'],
  testMisread: ['It was shown {number}, but answered: {reading}', '图中是 {number}，但它回答：{reading}'],
  pickWaits: ['{name} will be chosen when it answers.', '插件恢复应答后将改用 {name}。'],
  search: ['Search models and providers', '搜索模型或提供方'],
  noMatch: ['No image model found.', '没有找到图片模型。'],
  withoutKey: ['{name} (no API key)', '{name}（缺少 API 密钥）'],
  signedOut: ['{name} (signed out)', '{name}（未登录）'],
  modelMissing: ['Is a model missing?', '找不到某个模型？'],
  onlyMarked: ['Only models that are marked as taking images are listed.', '这里只列出标记为支持图片输入的模型。'],
  unlisted: ['DSH lists none for: {names}.', '以下提供方没有列出这样的模型：{names}。'],
  markOnPage: [
    'Under Settings > Models, edit the provider, open the model’s options and tick Image.',
    '请在“设置 > 模型”中编辑该提供方，打开模型选项并勾选“图片”。',
  ],
  markInFile: [
    'In {file}, find the model’s id and add the second line, so that “input” starts right under “id”:',
    '请在 {file} 中找到该模型的 id 并添加第二行，使“input”与“id”左对齐：',
  ],
  openModels: ['Open Models', '打开“模型”页'],
  reload: ['Reload', '刷新页面'],
}

export const WORDS = { ...CARDS, ...MEASUREMENTS, ...DIFFERENCES, ...NOTES, ...PICKER, ...FAILURES }

/** @param {Size} size */
export function sizeText({ width, height }) {
  return `${width}×${height}`
}

/**
 * A note's values, ready to fill its blanks. No note shows its boxes, which are in the chat model's pixels.
 * @param {Note} note
 */
export function asText(note) {
  return Object.fromEntries(Object.entries(note).map(([name, value]) => [name, value.width ? sizeText(value) : value]))
}
