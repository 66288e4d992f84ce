// Answers one question of the driver. It follows all the other parts of the library.

/** How long an Action or a check waits for a read that is open. A longer one is taken for a long poll. */
const READ_MS = 5000;
/** How long an absence waits for any request, and an Action for a write. */
const REQUEST_MS = 30000;
/** How long an absence is watched after a load or an Action, and how long a socket has to answer. */
const QUIET_MS = 2000;
/** How long a page has to draw what a reply brought, before an absence holds. */
const DRAW_MS = 300;

/** The open requests that are no polls. @type {() => Pending[]} */
function openRequests() {
  for (const request of watched.pending) {
    const isOver = !request.document.defaultView || watched.now() - request.since > (request.isMessage ? QUIET_MS : REQUEST_MS);
    if (isOver && (request.isMessage || !request.document.defaultView)) watched.pending.delete(request);
    else if (isOver) request.isPoll = true;
  }
  return [...watched.pending].filter((request) => !request.isPoll);
}

/** @type {(request: Pending) => boolean} */
const followsAction = (request) => watched.actedAt > 0 && request.since >= watched.actedAt;

/** @type {() => boolean} */
const isBusy = () => openRequests().some((request) =>
  request.isMessage ? followsAction(request) : watched.now() - request.since < READ_MS || (request.isWrite && followsAction(request)));

/** A frame is blank until its page begins to arrive. @type {(frame: HTMLIFrameElement) => boolean} */
const isLoading = ({ contentDocument: page, src }) => !!page && (page.readyState !== "complete" || (page.URL === "about:blank" && src.startsWith("http")));

/** @type {() => boolean} */
function isQuiet() {
  const start = Math.max(performance.getEntriesByType("navigation")[0]?.loadEventEnd ?? 0, watched.settledAt, watched.actedAt);
  const now = watched.now();
  return now - start >= QUIET_MS && !openRequests().length && now - watched.repliedAt >= DRAW_MS && !elementsIn([pageRoot()], "iframe").some(isLoading);
}

/** For a reply with no body, the status is only in the text of the browser's own page. @type {() => number} */
const statusOf = () =>
  location.protocol === "chrome-error:"
    ? Number(document.body.textContent?.match(/HTTP ERROR (\d+)/)?.[1] ?? 0)
    : /** @type {PerformanceNavigationTiming | undefined} */ (performance.getEntriesByType("navigation")[0])?.responseStatus ?? 0;

/** It stops at the first text, so it costs little on a large page. @type {(node: Node) => boolean} */
const hasText = (node) => isElement(node) && !node.matches("input, select") ? childrenOf(node).some(hasText) : (isText(node) || isElement(node)) && !!visibleText(node);

/** Each throws `NotYet` until it can answer. @type {Record<string, (...parts: any[]) => unknown>} */
const QUESTIONS = {
  ...ACTIONS,
  ...SIGN_IN,
  isQuiet,
  snapshot,
  restore,
  state: () => ({ url: location.href, status: statusOf(), errors: watched.errors, since: performance.timeOrigin, isBlank: !hasText(pageRoot()) }),
  async settle() {
    await nextFrame();
    await new Promise((done) => setTimeout(done));
    if (watched.actedAt) watched.settledAt = watched.now();
  },
  async look(/** @type {Condition[]} */ conditions, /** @type {boolean} */ explains) {
    // On a busy machine, timers that are due and the drawing of a reply may still be waiting their turn.
    const wasQuiet = isQuiet();
    if (wasQuiet || watched.now() - watched.heardAt < DRAW_MS) await QUESTIONS.drawn();
    const why = conditions.reduce((why, condition) => why ?? whyNot(condition, explains), undefined);
    return {
      why: why?.message,
      isPresent: why instanceof Present,
      frames: why ? [] : conditions.flatMap(foreignFrames),
      seen: lookout.seen,
      isBusy: isBusy(),
      isQuiet: wasQuiet && isQuiet(),
      awaitsAction: openRequests().some(followsAction),
      sinceReply: watched.now() - watched.heardAt,
    };
  },
  drawn: () => new Promise((done) => setTimeout(done)).then(nextFrame).then(nextFrame),
};

/** The driver drops an answer that holds half of an emoji. @type {<T>(answer: T) => T} */
const wellFormed = (answer) => JSON.parse(JSON.stringify(answer, (_, value) => (typeof value === "string" ? value.toWellFormed() : value)));

/** @type {(name: string, parts: unknown[], waitsForRequests: boolean) => Promise<{ value: unknown } | { notYet: string } | { loading: string }>} */
async function ask(name, parts, waitsForRequests) {
  // An answer about a page that is still arriving would be about the one before.
  if (document.readyState !== "complete") return { loading: "the page is still loading" };
  if (waitsForRequests && isBusy()) return { loading: "the page is still waiting for a request" };
  try {
    forget();
    if (waitsForRequests && watched.repliedAt && watched.now() - watched.repliedAt < 50) await QUESTIONS.drawn();
    return wellFormed({ value: (await QUESTIONS[name](...parts)) ?? null });
  } catch (error) {
    if (error instanceof NotYet) return wellFormed({ notYet: error.message });
    throw error;
  } finally {
    forget();
  }
}

/** These answer at once, so they also work in a page that is still loading, or that may run no script. @type {Record<string, (...parts: any[]) => unknown>} */
const AT_ONCE = { ...COVER, startLookout, lookInFrame };

/** @type {(name: string, parts: unknown[]) => unknown} */
function askAtOnce(name, parts) {
  forget();
  return document.documentElement ? wellFormed(AT_ONCE[name](...parts) ?? null) : null;
}

Object.assign(watched, { ask, askAtOnce, startLookout, isWriting: () => openRequests().some((request) => request.isWrite && followsAction(request)) });
