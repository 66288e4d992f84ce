// Answers one question of the driver. It follows `find.js`.

/** A request that is open for longer is taken for a stream or a long poll. */
const LONG_POLL_MS = 5000;

/** @type {{ pending: Set<{ since: number }>, errors: { message: string, status?: number }[] }} */
const watched = /** @type {any} */ (window)[Symbol.for("runbook")] ?? { pending: new Set(), errors: [] };

/** @type {() => Promise<unknown>} */
const nextFrame = () => new Promise((done) => (requestAnimationFrame(done), setTimeout(done, 50)));

/** @type {(holds: unknown, why: () => string) => void} */
function need(holds, why) {
  if (!holds) throw new NotYet(why());
}

/** For a reply with no body, the status is only in the text of the browser's own page. @type {() => number} */
const statusOf = () =>
  location.protocol === "chrome-error:"
    ? Number(document.body.textContent?.match(/HTTP ERROR (\d+)/)?.[1] ?? 0)
    : /** @type {PerformanceNavigationTiming | undefined} */ (performance.getEntriesByType("navigation")[0])?.responseStatus ?? 0;

/** As whole words: "1 result" is not in "11 results". @type {(roots: Node[], text: string) => boolean} */
function shows(roots, text) {
  const wanted = tidy(text);
  need(wanted, () => "the text to look for is empty");
  const WORD = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{N}]";
  /** @type {(edge: string, guard: string) => string} */
  const at = (edge, guard) => (new RegExp(edge, "u").test(wanted) ? guard : "");
  const start = at(`^${WORD}`, `(?<!${WORD})`) + at("^\\d", `(?<!\\d[.,])(?<!(?<!${WORD})[-−])`);
  const end = at(`${WORD}$`, `(?!${WORD})`) + at("\\d$", "(?![.,]\\d)");
  return new RegExp(start + wanted.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&") + end, "u").test(tidy(roots.map(visibleText).join("")));
}

/** @type {(control: Control) => boolean} */
const appears = (control) => search(control).named.length > 0 || (control.kind === "any" && control.name !== null && shows(within(control.scopes), control.name));

/** @type {(element: Element) => boolean} */
const isDisabled = (element) => element.matches(":disabled, [aria-readonly=true]") || (element.matches(TEXTBOX) && element.matches("[readonly]")) || !!element.closest("[aria-disabled=true]");
/** @type {(element: Element) => boolean} */
const isChecked = (element) => element.matches(":checked, [aria-checked=true]");
/** @type {(control: Control) => string} */
const label = (control) => (control.name === null ? `the ${KINDS[control.kind].noun}` : `"${control.name}"`);

/** @type {(element: Element) => string} */
function valueOf(element) {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((option) => tidy(option.text)).join(", ");
  return element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement ? element.value : tidy(element.textContent);
}

/** @type {(control: Control) => Element} */
function usable(control) {
  const element = find(control);
  need(!isDisabled(element), () => `${label(control)} is disabled`);
  return element;
}

/** A script can reach a field that a user cannot. @type {(control: Control) => Element} */
function uncovered(control) {
  const element = usable(control);
  need(openModal()?.contains(element) ?? true, () => `${label(control)} is behind a dialog`);
  return element;
}

/** @type {(field: Element) => void} */
const announce = (field) => ["input", "change"].forEach((type) => field.dispatchEvent(new Event(type, { bubbles: true })));

/** Where a click reaches the element, once it stands still. @type {(element: Element, what: string) => Promise<[number, number]>} */
async function pointOn(element, what) {
  const face = faceOf(element) ?? element;
  face.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  /** @type {() => [number, number]} */
  const middle = () => {
    const box = [...face.getClientRects()].find((box) => box.width && box.height) ?? face.getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
  };
  const [x, y] = middle();
  await nextFrame();
  need(middle().join() === [x, y].join(), () => `${what} keeps moving`);
  const hit = /** @type {Document} */ (face.getRootNode()).elementFromPoint(x, y);
  need([face, ...labelsOf(element)].some((part) => part.contains(hit)), () => `${what} is ${hit ? `covered by a <${hit.localName}>` : "off the screen"}`);
  return [x, y];
}

/** Each throws `NotYet` until it holds. @type {Record<string, (...parts: any[]) => unknown>} */
const QUESTIONS = {
  state: () => ({ url: location.href, status: statusOf(), errors: watched.errors, since: performance.timeOrigin, isBlank: !tidy(visibleText(document.body)) }),
  frames: async () => (await nextFrame(), await nextFrame(), null),

  shows: (/** @type {string} */ text, /** @type {Scope[]} */ scopes) =>
    need(shows(within(scopes), text), () => `"${text}" is not shown; there is: ${tidy(within(scopes).map(visibleText).join(""))}`),
  lacks: (/** @type {string} */ text, /** @type {Scope[]} */ scopes) => need(!shows(within(scopes), text), () => `"${text}" is shown`),
  appears: (/** @type {Control} */ control) => appears(control) || void find(control),
  missing: (/** @type {Control} */ control) => need(!appears(control), () => `${label(control)} appears`),
  heading(/** @type {string} */ text) {
    const all = elementsIn([document.body]).filter((element) => element.matches(HEADING) && isVisible(element));
    /** @type {(element: Element) => number} */
    const level = (element) => Number(element.getAttribute("aria-level") ?? element.tagName[1]) || 2;
    const top = all.filter((element) => level(element) === Math.min(...all.map(level))).map((element) => tidy(visibleText(element)));
    need(top.includes(tidy(text)), () => (top.length ? `the heading is ${listed(top)}` : "there is no heading"));
  },
  holds(/** @type {Control} */ control, /** @type {string} */ text) {
    const field = find(control);
    need(!field.matches(CHECKBOX), () => `${label(control)} is a checkbox`);
    need(valueOf(field) === text, () => `${label(control)} holds ${field.matches("[type=password]") ? "something else" : `"${valueOf(field)}"`}`);
  },
  checked: (/** @type {Control} */ control, /** @type {boolean} */ wanted) =>
    need(isChecked(find(control)) === wanted, () => `${label(control)} is ${wanted ? "not " : ""}checked`),
  disabled: (/** @type {Control} */ control, /** @type {boolean} */ wanted) =>
    need(isDisabled(find(control)) === wanted, () => `${label(control)} is ${wanted ? "not " : ""}disabled`),
  at(/** @type {string} */ target) {
    const wanted = new URL(target, location.protocol.startsWith("http") ? location.href : "http://none");
    /** @type {(url: URL | Location) => string} */
    const parts = (url) => url.origin + url.pathname.replace(/\/$/, "") + (wanted.search && decodeURIComponent(url.search)) + (wanted.hash && url.hash);
    need(parts(location) === parts(wanted), () => `the address is ${location.href}`);
  },

  click: (/** @type {Control} */ control) => pointOn(usable(control), label(control)),
  toggle(/** @type {Control} */ control, /** @type {boolean} */ wanted) {
    const box = usable(control);
    return isChecked(box) === wanted ? null : pointOn(box, label(control));
  },
  /** Selects what the field holds, and says whether that is anything. A date it sets itself, since its keys depend on the locale. */
  focus(/** @type {Control} */ control, /** @type {string} */ text) {
    const field = /** @type {HTMLInputElement} */ (uncovered(control));
    if (/^(date|datetime-local|month|week|time)$/.test(field.type)) {
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value")?.set?.call(field, text);
      need(field.value === text, () => `${label(control)} takes a ${field.type} in ISO form, as in 2026-03-04 or 14:30`);
      return announce(field);
    }
    field.focus();
    need(field.matches(":focus"), () => `${label(control)} does not take the focus`);
    field.select ? field.select() : getSelection()?.selectAllChildren(field);
    return valueOf(field) !== "";
  },
  select(/** @type {Control} */ control, /** @type {string} */ text) {
    const list = /** @type {HTMLSelectElement} */ (uncovered(control));
    const options = [...list.options].filter((option) => !option.matches(":disabled") && !option.hidden);
    const fitting = options.filter((option) => tidy(option.text) === tidy(text));
    need(fitting.length, () => `${label(control)} has no option "${text}", only ${listed(options.map((option) => tidy(option.text)))}`);
    list.focus();
    theOne(fitting, `option "${text}"`).selected = true;
    announce(list);
  },
  scroll: (/** @type {string} */ text) => theOne(withText([document.body], text), `"${text}"`).scrollIntoView({ behavior: "instant" }),
  /** Focuses the sign-in form's first or last field, and says whether it has a password. */
  login(/** @type {"user" | "password"} */ which) {
    const fields = /** @type {HTMLInputElement[]} */ (search({ name: null, kind: "textbox", scopes: [] }).all);
    const password = fields.find((field) => field.type === "password");
    const before = fields.slice(0, password ? fields.indexOf(password) : undefined).filter((field) => field.type !== "search");
    const field = which === "password" ? password : before.at(-1);
    need(field, () => `the page has no field for the ${which}`);
    field?.focus();
    field?.select();
    return !!password;
  },
  signedIn: () => need(![...document.querySelectorAll("[type=password]")].some(isVisible), () => "the page still asks for a password"),
};

/** @type {(name: string, parts: unknown[]) => Promise<{ value: unknown } | { notYet: string } | { loading: string }>} */
async function ask(name, parts) {
  // An answer about a page that is still arriving would be about the one before.
  if (document.readyState !== "complete") return { loading: "the page is still loading" };
  if ([...watched.pending].some((request) => performance.now() - request.since < LONG_POLL_MS)) return { loading: "the page is still waiting for a request" };
  try {
    return wellFormed({ value: (await QUESTIONS[name](...parts)) ?? null });
  } catch (error) {
    if (error instanceof NotYet) return wellFormed({ notYet: error.message });
    throw error;
  }
}

/** The driver drops an answer that holds half of an emoji. @type {<T>(answer: T) => T} */
const wellFormed = (answer) => JSON.parse(JSON.stringify(answer, (_, value) => (typeof value === "string" ? value.toWellFormed() : value)));
