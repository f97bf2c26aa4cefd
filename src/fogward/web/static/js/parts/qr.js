// A QR code, from the gateway's rows of 0 and 1.

import { svg } from "../core/dom.js";

export function qrCode(rows) {
  const squares = rows.flatMap((row, y) =>
    [...row].map((bit, x) => (+bit ? `M${x} ${y}h1v1h-1z` : "")),
  );
  const viewBox = `0 0 ${rows.length} ${rows.length}`;
  const frame = { viewBox, role: "img", "aria-label": "QR code" };
  return svg("svg", frame, svg("path", { d: squares.join("") }));
}
