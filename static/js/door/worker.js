// The service worker. With no answer from the shop, it gives the page and files that main.js kept.

const WAIT_MILLISECONDS = 4000;
// A cached page gets the files that were cached with it, without trying the network.
let isShowingKept = false;

const kept = (request) => caches.match(request, { cacheName: "door", ignoreVary: true });

async function answer(request) {
  const isPage = request.mode === "navigate";
  const spare = await kept(isPage ? "/door/app/offline" : request);
  if (!spare) return fetch(request);
  if (!isPage && isShowingKept) return spare;
  const tooSlow = new Promise((resolve) => setTimeout(resolve, WAIT_MILLISECONDS));
  const fresh = await Promise.race([fetch(request).catch(() => {}), tooSlow]);
  const isPortal = isPage && fresh?.ok && !fresh.headers.has("X-Request-Id");
  const isOurs = fresh && fresh.status < 500 && !isPortal;
  if (isPage) isShowingKept = !isOurs;
  return isOurs ? fresh : spare;
}

// "No content" leaves the form on the screen, as it was typed.
async function send(request) {
  try {
    return await fetch(request);
  } catch {
    for (const page of await clients.matchAll()) page.postMessage("no answer");
    return new Response(null, { status: 204 });
  }
}

addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil(clients.claim()));
addEventListener("fetch", (event) => {
  const { request } = event;
  const isOfAPage = request.mode === "navigate" || new URL(request.url).pathname.startsWith("/static/");
  if (request.method === "GET" && isOfAPage) event.respondWith(answer(request));
  else if (request.mode === "navigate") event.respondWith(send(request));
});
