// After a partly random wait, so that a rush does not come back all at once.
const retry = document.getElementById("retry");
if (retry) setTimeout(() => retry.requestSubmit(), (Number(retry.dataset.seconds) + Math.random() * 2) * 1000);
