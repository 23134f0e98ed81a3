"use strict";

/** Draw the figure that a JSON script element holds. Dragging is left to scroll the page. */
function drawChart(slot, source) {
  const { data, layout } = JSON.parse(source.textContent);
  delete layout.height; // the slot has it, so the chart can follow the slot's width
  const config = { responsive: true, displayModeBar: false };
  return Plotly.react(slot, data, { ...layout, dragmode: false }, config);
}

for (const figure of document.querySelectorAll("figure.still")) {
  drawChart(figure.querySelector(".chart"), figure.querySelector("script"));
}
