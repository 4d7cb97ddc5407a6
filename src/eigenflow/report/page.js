"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
for (const control of all(".scripted")) control.hidden = false;

// MLflow shows the page in a frame where a link to an anchor does nothing.
for (const link of all("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

const slider = document.querySelector(".slider input");
function moveK() {
  const readings = all("[data-texts]");
  for (const reading of readings) reading.textContent = JSON.parse(reading.dataset.texts)[slider.value];
  slider.setAttribute("aria-valuetext", readings[0].textContent);
  for (const chart of all("[data-stops]")) {
    const [x] = JSON.parse(chart.dataset.stops)[slider.value];
    const cursor = chart.querySelector(".cursor");
    cursor.setAttribute("transform", `translate(${x})`);
    cursor.setAttribute("visibility", "visible");
  }
}
slider.addEventListener("input", moveK);
moveK();

const names = JSON.parse(document.querySelector("main").dataset.names ?? "[]");
for (const chart of all("[data-rows]")) {
  const points = JSON.parse(chart.dataset.rows);
  const hover = chart.querySelector(".hover");
  const nameNearest = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    const distances = points.map(([x, y]) => Math.hypot(x - at.x, y - at.y));
    const row = distances.indexOf(Math.min(...distances));
    const [x, y] = points[row];
    const label = hover.lastChild;
    label.textContent = `\u2068${names[row]}\u2069`;
    const width = label.getComputedTextLength();
    label.setAttribute("x", Math.max(-x, Math.min(-width / 2, chart.viewBox.baseVal.width - x - width)));
    label.setAttribute("y", y < 30 ? 16 : -14);
    hover.setAttribute("transform", `translate(${x} ${y})`);
    hover.setAttribute("visibility", distances[row] < 20 ? "visible" : "hidden");
  };
  chart.addEventListener("pointermove", nameNearest);
  chart.addEventListener("pointerdown", nameNearest);
  chart.addEventListener("mouseleave", () => hover.setAttribute("visibility", "hidden"));
}
