// Runs first in each document. It notes what the page is waiting for and what went wrong, and keeps
// it in its one tab. Frames of the same origin share the notes of the top document.

/**
 * @typedef {{ since: number, isPoll: boolean, isMessage: boolean, isWrite: boolean, document: Document }} Pending
 * @typedef {object} Watched Times are those of `now`.
 * @property {() => number} now
 * @property {typeof fetch} fetch The browser's own, whose requests are not noted.
 * @property {WeakMap<Element, ShadowRoot>} shadows The shadow root of each host, even a closed one.
 * @property {boolean} [isRevealed] Whether the driver has added those that the markup declares.
 * @property {WeakMap<Element, string>} frameIds What the driver calls the frame of each element that has one.
 * @property {Set<Pending>} pending
 * @property {{ message: string, status?: number }[]} errors
 * @property {Map<string, number>} answered How often each request has been answered since the last Action.
 * @property {Set<string>} polls
 * @property {number} actedAt When the last Action began, or 0.
 * @property {number} settledAt When it ended.
 * @property {number} askedAt When the last request began that is no poll.
 * @property {number} repliedAt When the last such request ended.
 * @property {number} heardAt The same, or when a socket last had a message.
 * @property {boolean} wasRefused Whether any request has failed.
 * @property {HTMLInputElement | null} [chooser] Null while an upload waits for the page to ask for a file.
 */
(() => {
  const KEY = Symbol.for("runbook");
  if (window[KEY]) return;
  /** @type {Watched} */
  const state = (frameElement && parent[KEY]) || {
    now: performance.now.bind(performance), fetch: window.fetch.bind(window), shadows: new WeakMap(), frameIds: new WeakMap(),
    pending: new Set(), errors: [], answered: new Map(), polls: new Set(),
    actedAt: 0, settledAt: 0, askedAt: 0, repliedAt: 0, heardAt: 0, wasRefused: false,
  };
  Object.defineProperty(window, KEY, { value: state });

  // A person sees into a closed shadow root, so the checks must too.
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (/** @type {ShadowRootInit} */ options) {
    const root = attachShadow.call(this, options);
    state.shadows.set(this, root);
    return root;
  };

  /** What follows an Action this closely is its effect, even if the page also polls for it. */
  const EFFECT_MS = 250;

  /**
   * A request is a poll if the page repeats it unprompted: once with no change but a timestamp, or three times to one path.
   * @type {(line: string, body: unknown, isMessage: boolean) => { request: Pending, end: (isAnswered: boolean) => void }}
   */
  const begin = (line, body, isMessage) => {
    const text = typeof body === "string" ? body.slice(0, 2000) : "";
    const exact = `${line} ${text}`.replace(/[\d.]{6,}/g, "");
    const rough = `~${line.split("?")[0]} ${text}`.replace(/\d+/g, "");
    if (state.answered.has(exact)) state.polls.add(exact);
    const isEffect = state.actedAt > 0 && state.now() - Math.max(state.actedAt, state.settledAt) < EFFECT_MS;
    const isPoll = !isEffect && (state.polls.has(exact) || (state.answered.get(rough) ?? 0) >= 3);
    const request = { since: state.now(), isPoll, isMessage, isWrite: !isMessage && !line.startsWith("GET "), document };
    state.pending.add(request);
    if (!isPoll) state.askedAt = request.since;
    const end = (/** @type {boolean} */ isAnswered) => {
      if (!state.pending.delete(request)) return;
      if (!isPoll) state.repliedAt = state.heardAt = state.now();
      if (!isAnswered || request.since < state.actedAt) return;
      state.answered.set(exact, 1);
      // Requests that ran side by side are one round.
      if (![...state.pending].some((other) => !other.isMessage && other.since >= request.since)) state.answered.set(rough, (state.answered.get(rough) ?? 0) + 1);
    };
    return { request, end };
  };

  /** A write that is refused is an answer, but a read that is refused leaves a hole. @type {(url: unknown, method: string, body: unknown) => (status: number | null) => void} */
  const track = (url, method, body) => {
    const { end } = begin(`${method.toUpperCase()} ${url}`, body, false);
    return (status) => {
      end(!!status && status < 400);
      if (status === null) return;
      state.wasRefused ||= status === 0 || status >= 400;
      if (status === 0) state.errors.push({ message: `the request for ${url} failed` });
      else if (status >= (method.toUpperCase() === "GET" ? 400 : 500)) state.errors.push({ message: `${url} returned ${status}`, status });
    };
  };

  const fetch = window.fetch;
  window.fetch = function (/** @type {[RequestInfo | URL, RequestInit?]} */ ...parts) {
    const asked = parts[0] instanceof Request ? parts[0] : { url: parts[0], method: "GET" };
    const done = track(asked.url, parts[1]?.method ?? asked.method, parts[1]?.body);
    return fetch.apply(this, parts).then(
      (response) => {
        // The page has yet to read the body, so the request counts until that has arrived. A stream never does.
        if (response.headers.get("content-type")?.includes("event-stream")) done(response.status);
        else response.clone().arrayBuffer().finally(() => done(response.status)).catch(() => {});
        return response;
      },
      (/** @type {Error} */ error) => {
        done(error?.name === "AbortError" ? null : 0);
        throw error;
      },
    );
  };

  /** @type {WeakMap<XMLHttpRequest, [unknown, string]>} */
  const opened = new WeakMap();
  const { open, send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (/** @type {any[]} */ ...parts) {
    opened.set(this, [parts[1], parts[0]]);
    return Reflect.apply(open, this, parts);
  };
  XMLHttpRequest.prototype.send = function (/** @type {XMLHttpRequestBodyInit | Document | null | undefined} */ body) {
    const done = track(...(opened.get(this) ?? ["", ""]), body);
    this.addEventListener("load", () => done(this.status), { once: true });
    this.addEventListener("error", () => done(0), { once: true });
    this.addEventListener("loadend", () => done(null), { once: true });
    return send.call(this, body);
  };

  /** A socket that has just opened, or sent something, waits for a message. @type {(socket: WebSocket | EventSource, sent?: unknown) => void} */
  const awaitMessage = (socket, sent) => {
    const { request, end } = begin(socket.url, sent, true);
    socket.addEventListener("open", () => (request.since = state.now()), { once: true });
    for (const type of ["message", "error", "close"]) socket.addEventListener(type, () => end(true), { once: true });
  };
  const sendMessage = WebSocket.prototype.send;
  WebSocket.prototype.send = function (/** @type {any} */ data) {
    sendMessage.call(this, data);
    awaitMessage(this, data);
  };
  for (const name of ["WebSocket", "EventSource"]) {
    window[name] = new Proxy(window[name], {
      construct(kind, parts, subclass) {
        const socket = Reflect.construct(kind, parts, subclass);
        socket.addEventListener("message", () => (state.heardAt = state.now()));
        awaitMessage(socket);
        return socket;
      },
    });
  }

  addEventListener("error", ({ target, message }) => {
    // The browser reports this one when it puts off a callback to the next frame. Nothing is lost.
    if (target === window && !String(message).includes("ResizeObserver loop")) state.errors.push({ message: String(message) });
    // A script from elsewhere, such as one for analytics, is often out of a test machine's reach.
    else if (target instanceof HTMLScriptElement && target.src.startsWith(`${location.origin}/`)) state.errors.push({ message: `${target.src} did not load` });
  }, true);
  addEventListener("unhandledrejection", (event) => state.errors.push({ message: String(event.reason) }));

  // A framework that catches a crash, and draws a fallback, only logs it. An error about a request is judged by that request.
  const logError = console.error;
  console.error = function (/** @type {unknown[]} */ ...parts) {
    const error = parts.find((part) => part instanceof Error);
    const isBug = error instanceof ReferenceError || (error instanceof TypeError && !error.message.includes("fetch"));
    if (error && error.name !== "AbortError" && (isBug || !state.wasRefused)) state.errors.push({ message: String(error) });
    return logError.apply(this, parts);
  };

  /** Takes the place of the file dialog. @type {(input: unknown) => boolean} */
  const takeChooser = (input) => state.chooser === null && input instanceof HTMLInputElement && input.type === "file" && !!(state.chooser = input);
  addEventListener("click", (event) => takeChooser(event.composedPath()[0]) && event.preventDefault(), true);
  for (const name of ["click", "showPicker"]) {
    const original = HTMLInputElement.prototype[name];
    HTMLInputElement.prototype[name] = function () {
      if (!takeChooser(this)) original.call(this);
    };
  }

  // Another tab would be out of the driver's sight, and out of its bounds.
  window.open = (url) => (url && location.assign(url), null);
  for (const type of ["click", "submit"]) {
    addEventListener(type, (event) => {
      const from = event.composedPath().find((node) => node instanceof Element && node.matches("a, form"));
      const to = from?.getAttribute("target") ?? document.querySelector("base")?.target;
      if (to && !to.match(/^_(self|top|parent)$/) && !(to in window.frames)) from?.setAttribute("target", "_self");
    }, true);
  }
})();
