// Live views, and the few things that the dashboard cannot do in HTML alone.

const REFRESH_MILLISECONDS = 3000;

// A refresh must not close what someone has opened, or undo what they are typing.
const isChanged = (field) => field.value !== field.defaultValue || field.checked !== field.defaultChecked;
const isBeingEdited = (results) =>
  results.querySelector("details[open]") !== null ||
  [...results.querySelectorAll("input:not([type=hidden])")].some((field) => field.checkVisibility() && isChanged(field)) ||
  String(getSelection()) !== "";
let requestsUnderWay = 0;

function refresh() {
  const results = document.querySelector("#results[data-live]");
  if (!results || document.hidden || requestsUnderWay || isBeingEdited(results)) return;
  htmx.ajax("GET", location.href, { source: results, target: results, swap: "morph" }).catch(() => {});
}

let timer = setInterval(refresh, REFRESH_MILLISECONDS);

document.addEventListener("htmx:beforeSend", ({ detail }) => {
  // An older answer must never land on top of what a search or a button has just asked for.
  if (detail.elt.id !== "results") htmx.trigger("#results", "htmx:abort");
  if (detail.requestConfig.verb === "post" && detail.target.id === "results") document.getElementById("toasts").replaceChildren();
  requestsUnderWay += 1;
  detail.xhr.addEventListener("loadend", () => {
    requestsUnderWay -= 1;
    // From now, so that what a button has just brought stays for a whole gap.
    clearInterval(timer);
    timer = setInterval(refresh, REFRESH_MILLISECONDS);
  });
});

// They may have begun while the refresh was on its way.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.requestConfig.elt.id === "results" && isBeingEdited(detail.target)) detail.shouldSwap = false;
});

// A refusal is an answer. Whatever was refused, a reload shows the page that says why.
document.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  if (xhr.status) document.getElementById("offline").hidden = xhr.status < 500;
  if ([403, 404, 405].includes(xhr.status)) location.reload();
});
document.addEventListener("htmx:sendError", () => { document.getElementById("offline").hidden = false; });

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-print]")) printEveryPage();
  if (event.target.matches("[data-dismiss]")) event.target.parentElement.remove();
});

function printEveryPage() {
  if (!document.querySelector("#previous, #next")) return print();
  const query = new URLSearchParams(location.search);
  query.delete("page");
  query.set("print", "all");
  location.search = query;
}
if (document.querySelector("[data-print=now]")) addEventListener("load", () => print());
