// The two things on a case's page that need a script: the JSON download, and folds that repeat an earlier one.
"use strict";

/** The first entry of the page's zip, which is the record. */
async function recordIn(dataUrl) {
  const binary = atob(dataUrl.slice(dataUrl.indexOf(",") + 1));
  const zip = Uint8Array.from(binary, (character) => character.charCodeAt(0));
  // A local file header has 30 bytes, then the name and the extra field.
  const header = new DataView(zip.buffer);
  const start = 30 + header.getUint16(26, true) + header.getUint16(28, true);
  const deflated = new Blob([zip.subarray(start, start + header.getUint32(18, true))]);
  const inflated = deflated.stream().pipeThrough(new DecompressionStream("deflate-raw"));
  return new Response(inflated, { headers: { "Content-Type": "application/json" } }).blob();
}

const jsonButton = document.getElementById("json");
if (jsonButton && "DecompressionStream" in window) {
  const link = Object.assign(document.createElement("a"), { download: jsonButton.dataset.name });
  jsonButton.hidden = false;
  jsonButton.addEventListener("click", async () => {
    link.href ||= URL.createObjectURL(await recordIn(document.getElementById("bundle").getAttribute("href")));
    link.click();
  });
}

for (const fold of document.querySelectorAll("details[data-same]")) {
  const copy = document.getElementById(fold.dataset.same).cloneNode(true);
  copy.removeAttribute("id");
  copy.querySelectorAll("[data-n]").forEach((line, index) => (line.dataset.n = Number(fold.dataset.from) + index));
  fold.lastElementChild.replaceWith(copy);
}
