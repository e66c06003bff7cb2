import QrScanner from "../../vendor/qr-scanner.min.js";

// A pass must be out of sight this long before it counts as a new scan.
const OUT_OF_SIGHT_MILLISECONDS = 2500;

export function offerCamera({ isBusy, onScan }) {
  const viewfinder = document.getElementById("viewfinder");
  const button = document.getElementById("camera");
  const lastSeen = new Map();
  let scanner = null;

  function onCodeInView({ data: code }) {
    const isNew = Date.now() - (lastSeen.get(code) ?? 0) > OUT_OF_SIGHT_MILLISECONDS;
    if (isNew && isBusy()) return;
    lastSeen.set(code, Date.now());
    if (isNew) onScan(code);
  }

  button.addEventListener("click", async () => {
    viewfinder.hidden = !viewfinder.hidden;
    scanner ??= new QrScanner(viewfinder.querySelector("video"), onCodeInView, { maxScansPerSecond: 8, onDecodeError() {} });
    try {
      await (viewfinder.hidden ? scanner.stop() : scanner.start());
      document.getElementById("no-camera").hidden = true;
    } catch {
      viewfinder.hidden = true;
      document.getElementById("no-camera").hidden = false;
    }
    button.textContent = viewfinder.hidden ? "Start the camera" : "Stop the camera";
  });
}
