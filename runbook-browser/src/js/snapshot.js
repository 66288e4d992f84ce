// A copy of the page as text, and the way back. A screenshot after each sentence would cost more than the
// sentence, so pictures are drawn from these copies, and only for a step that fails.

/** @typedef {{ html: string, attributes: string[][], styles: string[], adopted: string[], fields: [string, boolean][], scrolls: [number, number, number][], modals: number[] }} Snapshot */

/** The document, and each shadow root in it. @type {(elements: Element[]) => (Document | ShadowRoot)[]} */
const rootsAmong = (elements) => [document, ...elements.flatMap((element) => shadowOf(element) ?? [])];

/** In the order of the markup, which a copy keeps. @type {(root: Document | ShadowRoot, all?: Element[]) => Element[]} */
function markupOrder(root, all = []) {
  const elements = root.querySelectorAll("*");
  for (let at = 0; at < elements.length; at++) {
    all.push(elements[at]);
    if (shadowOf(elements[at])) markupOrder(shadowOf(elements[at]), all);
  }
  return all;
}

/** @type {(sheet: CSSStyleSheet) => string} */
const rulesOf = (sheet) => [...sheet.cssRules].map((rule) => rule.cssText).join("\n");

/** @type {Set<Element>} */
const scrolled = new Set();
addEventListener("scroll", ({ target }) => scrolled.add(target === document ? document.scrollingElement : target), { capture: true, passive: true });

const MAX_SNAPSHOT_LENGTH = 4 << 20;
let lastSnapshot = "";

/** It is null if nothing has changed. Its copy is a `Snapshot` as JSON, or empty if the page is too large. @type {(isFirst: boolean) => { url: string, copy: string } | null} */
function snapshot(isFirst) {
  const all = markupOrder(document), roots = rootsAmong(all), top = document.documentElement;
  const each = (/** @type {string} */ selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  const text = JSON.stringify({
    html: top.getHTML({ shadowRoots: roots.slice(1) }).replaceAll('<template shadowrootmode="closed"', '<template shadowrootmode="open"'),
    attributes: [...top.attributes].map(({ name, value }) => [name, value]),
    // Rules that a script has added are in no markup.
    styles: each("style").map((style) => (style.sheet && !style.textContent ? rulesOf(style.sheet) : "")),
    adopted: roots.map((root) => root.adoptedStyleSheets.map(rulesOf).join("\n")),
    fields: each("input, textarea, select").map((field) => [field.type === "password" ? "•".repeat(field.value.length) : field.value, !!field.checked]),
    scrolls: [...scrolled].filter((element) => element.isConnected).map((element) => [all.indexOf(element), element.scrollLeft, element.scrollTop]),
    modals: each("dialog:modal").map((dialog) => all.indexOf(dialog)),
  });
  if (text === lastSnapshot && !isFirst) return null;
  lastSnapshot = text;
  return { url: location.href, copy: text.length > MAX_SNAPSHOT_LENGTH ? "" : text };
}

/** Draws a copy into this document, whose policy lets no script run. @type {(json: string) => Promise<void>} */
async function restore(json) {
  /** @type {Snapshot} */
  const copy = JSON.parse(json);
  const top = document.documentElement;
  top.setHTMLUnsafe(copy.html.replace(/<meta[^>]*http-equiv/gi, "<meta data-was"));
  for (const [name, value] of copy.attributes) if (/^[\w-]+$/.test(name)) top.setAttribute(name, value);
  const all = markupOrder(document), roots = rootsAmong(all);
  const each = (/** @type {string} */ selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  each("style").forEach((style, at) => copy.styles[at] && (style.textContent = copy.styles[at]));
  roots.forEach((root, at) => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`${copy.adopted[at] ?? ""} *, ::before, ::after { animation-duration: 0s !important; transition: none !important }`);
    root.adoptedStyleSheets = [sheet];
  });
  each("input, textarea, select").forEach((field, at) => field.type !== "file" && copy.fields[at] && ([field.value, field.checked] = copy.fields[at]));
  for (const at of copy.modals) all[at]?.close?.(), all[at]?.showModal?.();
  const loading = each("link[rel=stylesheet], img").filter((element) => !element.sheet && !element.complete);
  const loaded = loading.map((element) => new Promise((done) => ["load", "error"].forEach((type) => element.addEventListener(type, done))));
  await Promise.race([Promise.all(loaded), new Promise((done) => setTimeout(done, 2000))]);
  for (const [at, left, down] of copy.scrolls) all[at]?.scrollTo({ left, top: down, behavior: "instant" });
}
