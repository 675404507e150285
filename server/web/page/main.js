// Signs in, asks the coordinator for the current view's data, and shows it, over and over.
import { batchesView, batchView } from "./batches.js";
import { html, show } from "./dom.js";
import { farmView } from "./farm.js";
import { theirs } from "./parts.js";
import { currentRoute, linkTo } from "./route.js";
import { tuningsView, tuningView } from "./tunings.js";

const REFRESH_MS = 1500;
const PATIENCE_MS = 10000;
const TABS = { farm: "Farm", batches: "Batches", tunings: "Tuning" };
// By name: the tab that it is under, and what draws it.
const VIEWS = new Map([
  ["farm", ["farm", farmView]],
  ["batches", ["batches", batchesView]],
  ["batch", ["batches", batchView]],
  ["tunings", ["tunings", tuningsView]],
  ["tuning", ["tunings", tuningView]],
]);

const [header, trouble, main] = ["header", "#trouble", "main"].map((one) =>
  document.querySelector(one),
);
let viewer = null;
let shownSubject = null; // The view and the id whose data `main` holds.
let round = 0;
let timer;

// The token is no cookie, so no other site can make the browser send it. It ends with the tab.
const token = () => sessionStorage.getItem("token");

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function ask(name, parameters = {}) {
  const response = await fetch(`api/${name}?${new URLSearchParams(parameters)}`, {
    headers: token() ? { Authorization: `Bearer ${token()}` } : {},
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response.json();
}

function showHeader() {
  const [current] = VIEWS.get(currentRoute().view) ?? [];
  const tabs = Object.entries(TABS).map(([view, text]) =>
    html.a({ href: linkTo(view), "aria-current": view === current && "page" }, text),
  );
  const account = viewer?.has_tokens && [
    theirs(viewer.user),
    html.button({ id: "sign-out" }, "Sign out"),
  ];
  show(
    header,
    html.a(
      { class: "brand", href: linkTo("farm"), "aria-label": "kdyno" },
      html.img({ src: "icon.svg", alt: "" }),
      html.span({ class: "wide" }, "kdyno"),
    ),
    viewer && [
      html.nav(tabs),
      html.div({ class: "account" }, html.span({ class: "wide" }, viewer.version), account),
    ],
  );
}

function showMain(subject, ...content) {
  if (subject !== shownSubject) scrollTo(0, 0);
  shownSubject = subject;
  showHeader();
  show(trouble);
  main.classList.remove("stale");
  show(main, html.div({ "data-key": subject }, content));
}

function showSignIn(why) {
  sessionStorage.removeItem("token");
  viewer = null;
  document.title = "Sign in · kdyno";
  showMain(
    "sign-in",
    html.form(
      { class: "card sign-in" },
      html.h1("Sign in"),
      html.label({ for: "token" }, "Your token, as in ", html.code("KDYNO_TOKEN")),
      html.input({ id: "token", type: "password", required: true, autocomplete: "off" }),
      why && html.p({ class: "banner", role: "alert" }, why),
      html.button("Sign in"),
      html.p(
        { class: "faint" },
        "It stays in this tab. An admin makes one with",
        html.br(),
        html.code("kdyno access grant NAME"),
      ),
    ),
  );
  main.querySelector("input").focus();
}

function showProblem(heading, words) {
  const back = html.a({ href: linkTo("farm") }, "Back to the farm");
  showMain(
    "problem",
    html.div({ class: "card advice" }, html.h3(heading), html.p(theirs(words)), back),
  );
}

// Keeps what was last known on the screen.
function showTrouble(words) {
  show(trouble, html.p({ class: "banner" }, words, " Trying again…"));
  main.classList.add("stale");
}

// Returns a function that shows the answer, and says whether to ask again.
async function load() {
  const { view, parameters } = currentRoute();
  try {
    if (!token() && !viewer && (await ask("door")).has_tokens) return () => showSignIn();
    if (!VIEWS.has(view)) return () => showProblem("Not found", "This page has no such view.");
    const answer = await ask(view, parameters);
    return () => {
      const [tab, draw] = VIEWS.get(view);
      viewer = answer.viewer;
      document.title = `${TABS[tab]} · kdyno`;
      showMain(`${view} ${parameters.id}`, draw(answer.view, viewer, parameters));
      return true;
    };
  } catch (error) {
    return () => explain(error);
  }
}

function explain(error) {
  if (error.status === 401 || (error.status === 403 && token()))
    return showSignIn(token() && `Refused: ${error.message}.`);
  if ([400, 403, 404].includes(error.status))
    return showProblem(error.status === 404 ? "Not found" : "Refused", error.message);
  showTrouble(
    error instanceof Refusal
      ? `The coordinator says: ${error.message}.`
      : "The coordinator is unreachable, so this may be out of date.",
  );
  return true;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  const present = await load();
  if (mine !== round) return; // The reader has moved on.
  if (present() && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const secret = main.querySelector("input").value.trim();
  if (!/^[!-~]+$/.test(secret)) return showSignIn("A token is one word of ASCII characters.");
  sessionStorage.setItem("token", secret);
  refresh();
});
document.addEventListener("click", (event) => {
  if (event.target.id !== "sign-out") return;
  ++round;
  clearTimeout(timer);
  showSignIn();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", refresh);
showHeader();
refresh();
