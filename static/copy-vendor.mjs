// Run by `npm ci`: copies the pinned browser libraries to where the shop serves them.
import { copyFileSync, mkdirSync, rmSync } from "node:fs";

const files = {
  "htmx.min.js": "htmx.org/dist/htmx.min.js",
  "htmx.LICENSE": "htmx.org/LICENSE",
  "idiomorph.min.js": "idiomorph/dist/idiomorph-ext.min.js",
  "idiomorph.LICENSE": "idiomorph/LICENSE",
  "idb-keyval.js": "idb-keyval/dist/index.js",
  "idb-keyval.LICENSE": "idb-keyval/LICENCE",
  "qr-scanner.min.js": "qr-scanner/qr-scanner.min.js",
  "qr-scanner-worker.min.js": "qr-scanner/qr-scanner-worker.min.js",
  "qr-scanner.LICENSE": "qr-scanner/LICENSE",
  "fraunces.woff2": "@fontsource-variable/fraunces/files/fraunces-latin-wght-normal.woff2",
  "fraunces.LICENSE": "@fontsource-variable/fraunces/LICENSE",
};

rmSync("static/vendor", { recursive: true, force: true });
mkdirSync("static/vendor");
for (const [name, source] of Object.entries(files)) {
  copyFileSync(`node_modules/${source}`, `static/vendor/${name}`);
}
