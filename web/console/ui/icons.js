const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

/** Strokes on a grid of 24. @type {Record<string, string>} */
const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  bell: "M4.5 17.5h15L18 14.5V10a6 6 0 0 0-12 0v4.5zM10 20.5h4",
  bolt: "M13 3 5 13.5h6L10.5 21 19 10h-6.5z",
  busy: `${RING}M8 12h8`,
  calendar: "M4 6h16v14H4zM4 10.5h16M8 3.5V7M16 3.5V7",
  chart: "M4 4v16h16M9 16v-4M13.5 16V8M18 16v-6",
  check: `${RING}M8 12.3l2.8 2.8L16 9.5`,
  clock: `${RING}M12 7.5V12l3 2`,
  close: "M6 6l12 12M18 6 6 18",
  cup: "M4 9h12v6a4 4 0 0 1-4 4H8a4 4 0 0 1-4-4zM16 10h2a2.5 2.5 0 0 1 0 5h-2M8 3.5V6M12 3.5V6",
  curve: "M3 19c5 0 4.5-14 9-14s4 14 9 14",
  dot: `${RING}M12 11a1 1 0 1 0 0 2 1 1 0 0 0 0-2`,
  download: "M12 4v11M7.5 10.5 12 15l4.5-4.5M4 16v4h16v-4",
  edit: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7 17 10.5",
  exit: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  expand: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  globe: `${RING}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  hidden: "M3 12q9-12 18 0-9 12-18 0M5 20 19 4",
  inbox: "M4 13.5 6.5 5h11l2.5 8.5V19H4zM4 13.5h4.5l1 2.5h5l1-2.5H20",
  key: "M8 11.5a4.25 4.25 0 1 0 0 8.5 4.25 4.25 0 0 0 0-8.5M11 12.7 19.5 4.2M16.5 7.2l3 3",
  left: "M14.5 6l-6 6 6 6",
  lock: "M5.5 10.5h13V20h-13zM8.5 10.5V7.5a3.5 3.5 0 0 1 7 0v3",
  megaphone: "M4 9.5v5h4l11 4.5V5L8 9.5zM8 14.5 9.5 20h2.5",
  menu: "M4 7h16M4 12h16M4 17h16",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5",
  people: "M9 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7M2.5 20c0-7 13-7 13 0M16 5a3.3 3.3 0 0 1 0 6M18 15q3.5 1 3.5 5",
  phone: "M4 4h4.5L10 8.5l-2 2q1.8 3.7 5.5 5.5l2-2 4.5 1.5V20C11 20.5 3.5 13 4 4",
  plus: "M12 5v14M5 12h14",
  power: "M12 3v8M7 6.5a8 8 0 1 0 10 0",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  right: "M9.5 6l6 6-6 6",
  screen: "M3 5h18v11H3zM8.5 20h7M12 16v4",
  scroll: "M5.5 3.5h13v17h-13zM9 8h6M9 12h6M9 16h3.5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
  send: "M20.5 3.5 3.5 10.5l7 3 3 7zM20.5 3.5l-10 10",
  sliders: "M4 7h9M17 7h3M4 17h3M11 17h9M13 4.5h4v5h-4zM7 14.5h4v5H7z",
  steps: "M3 19h4v-6h4V6h5v9h5",
  swap: "M8 9l4-4 4 4M8 15l4 4 4-4",
  tag: "M4 4h8l8.5 8.5-8 8L4 12zM8.5 8.4v.2",
  target: `${RING}M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8`,
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  tree: "M4 3.5h7v5H4zM14 9.5h6v4h-6zM14 16.5h6v4h-6zM7.5 8.5v10H14M7.5 11.5H14",
  undo: "M8.5 5 4 9.5 8.5 14M4 9.5h10.5a5 5 0 0 1 0 10H10",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M4 16v4h16v-4",
};

const SVG = "http://www.w3.org/2000/svg";

/** A decoration: whatever shows one also says it in words. @param {string} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
