/**
 * Runs `action` every `ms` while the tab is shown, and as soon as it is shown again.
 * @param {number} ms
 * @param {() => void} action
 * @param {AbortSignal} signal stops it
 */
export function poll(ms, action, signal) {
  const run = () => document.hidden || action();
  const timer = setInterval(run, ms);
  document.addEventListener("visibilitychange", run, { signal });
  signal.addEventListener("abort", () => clearInterval(timer));
}
