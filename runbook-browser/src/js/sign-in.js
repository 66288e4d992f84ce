// The sign-in form, and what the page says and stores once it is sent.

const REFUSAL = new RegExp([
  "(invalid|incorrect|wrong|unknown|bad) (user|e-?mail|password|credentials|login)",
  "(password|credentials) (is |are |was |were )?(invalid|incorrect|wrong|not recogni)",
  "((sign|log)[- ]?in|authentication) (has |was )?(failed|error|unsuccessful|refused)",
  "(could not|couldn.t|cannot|can.t|unable to|failed to) (sign|log)( you)?[- ]?in",
  "account (is|was|has been) (locked|disabled|suspended|deactivated|blocked)",
  "too many (failed )?(sign-in |login )?attempts",
].join("|"), "i");

const passwordFields = () => elementsIn([pageRoot()], "input[type=password]").filter(isVisible);

const textFields = () => elementsIn([pageRoot()], TEXTBOX).filter((field) => field.type !== "search" && isVisible(field));

/** Whether the page is the second step of a sign-in with two factors. @type {() => boolean} */
function asksForCode() {
  const fields = textFields();
  const isNamedSo = (/** @type {string} */ name) => /^code$|(^|[^a-z])(t?otp|2fa|mfa)|verif/i.test(name);
  return fields.some((field) => field.autocomplete === "one-time-code") || (fields.length === 1 && [fields[0].name ?? "", fields[0].id].some(isNamedSo));
}

/** @type {Element | undefined} */
let loginField;

/** @type {Record<string, (...parts: any[]) => unknown>} */
const SIGN_IN = {
  /** Focuses the sign-in form's first or last field, and says whether it has a password. */
  login(/** @type {"user" | "password"} */ which) {
    const fields = elementsIn([pageRoot()], TEXTBOX).filter(isVisible);
    const password = fields.find((field) => field.type === "password");
    const before = fields.slice(0, password ? fields.indexOf(password) : undefined).filter((field) => field.type !== "search");
    loginField = which === "password" ? password : before.at(-1);
    need(loginField, () => `the page has no field for the ${which}`);
    loginField.focus();
    loginField.select?.();
    return !!password;
  },
  /** Where to click if Enter has set nothing off, as outside a form. */
  loginButton() {
    if (!loginField?.isConnected || loginField.form || watched.askedAt >= watched.actedAt || !isVisible(loginField)) return null;
    const all = nodesIn(pageRoot()).elements;
    const buttons = all.slice(all.indexOf(loginField)).filter((element) => element.matches(`button, [role=button], ${BUTTON_INPUT}`) && isVisible(element) && !isDisabled(element));
    const button = buttons.find((button) => /^((sign|log) ?(in|on)|continue|next|submit)$/i.test(nameOf(button))) ?? buttons.find((button) => visibleText(button) && !/password|show/i.test(nameOf(button)));
    return button ? pointOn(button, "the button to sign in") : null;
  },
  /** Each entry that the page keeps, with its value. */
  async stored() {
    const entries = [];
    try {
      entries.push(...Object.entries(localStorage), ...Object.entries(sessionStorage));
      for (const { name } of await indexedDB.databases()) entries.push([name, await sizeOfDatabase(name)]);
    } catch {
      // The browser's own error page has no storage.
    }
    return entries;
  },
  /** The first of two screens has only a field for the user. */
  showsForm: (/** @type {boolean} */ hasTwoScreens) => (hasTwoScreens ? textFields() : passwordFields()).length > 0,
  linksTo(/** @type {string} */ url) {
    const { origin, pathname } = new URL(url);
    const leadsThere = (/** @type {HTMLAnchorElement} */ link) => link.origin === origin && link.pathname === pathname && !link.getAttribute("href").startsWith("#");
    return pathname !== "/" && elementsIn([pageRoot()], "a[href]").some((link) => leadsThere(link) && isVisible(link));
  },
  /** Whether the server gives this page to us, and sends someone with no cookies away or to the form. */
  async isClosedToVisitors() {
    const isShut = async (/** @type {RequestCredentials} */ credentials) => {
      const response = await watched.fetch(location.href, { credentials, redirect: "manual", cache: "no-store", headers: { accept: "text/html" }, signal: AbortSignal.timeout(3000) });
      if (response.type === "opaqueredirect" || [401, 403].includes(response.status)) return true;
      return response.ok ? /type=["']?password/i.test(await response.text()) : undefined;
    };
    try {
      return (await isShut("omit")) === true && (await isShut("same-origin")) === false;
    } catch {
      return false;
    }
  },
  /** What the page says once the form is gone. */
  landing() {
    need(!passwordFields().length, () => "the page still asks for a password");
    need(!asksForCode(), () => "the page asks for a code");
    const text = visibleText(pageRoot());
    const offersSignOut = elementsIn([pageRoot()], CLICKABLE).some((element) => /\b(sign|log) ?(out|off)\b/i.test(nameOf(element)) && isVisible(element));
    return { refusal: text.match(REFUSAL)?.[0] ?? location.href.match(/[/?&](error|failed|failure|denied|locked)\b/i)?.[0] ?? null, offersSignOut };
  },
};

/** @type {(name: string) => Promise<string>} */
async function sizeOfDatabase(name) {
  const done = (/** @type {IDBRequest} */ request) => new Promise((resolve, reject) => ((request.onsuccess = () => resolve(request.result)), (request.onerror = reject)));
  const database = await done(indexedDB.open(name));
  const counts = await Promise.all([...database.objectStoreNames].map((store) => done(database.transaction(store).objectStore(store).count())));
  database.close();
  return counts.some(Boolean) ? counts.join() : "";
}
