// Runs before the page's own scripts. It counts what the game does, and gives it a gamepad.

window.seen = { frames: 0, sounds: 0, jobs: 0, unprevented: [], bar: [] };
for (const [type, method, counter] of [
  [window.GPUCanvasContext, 'getCurrentTexture', 'frames'],
  [AudioBufferSourceNode, 'start', 'sounds'],
  [Worker, 'postMessage', 'jobs'],
].filter(([type]) => type)) {
  const own = type.prototype[method];
  type.prototype[method] = function (...given) {
    seen[counter] += 1;
    return own.apply(this, given);
  };
}
const noteKey = (event) => setTimeout(() => event.defaultPrevented || seen.unprevented.push(event.code));
addEventListener('keydown', noteKey, { capture: true });

new MutationObserver(([{ target }]) => seen.bar.push(target.value)).observe(document, { subtree: true, attributeFilter: ['value'] });
if (window.GPUAdapter) {
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (...given) {
    return (seen.device = await requestDevice.apply(this, given));
  };
}

const buttons = Array.from({ length: 17 }, () => ({ pressed: false, touched: false, value: 0 }));
window.pad = { index: 0, id: 'Test pad', mapping: 'standard', connected: true, timestamp: 0, axes: [0, 0, 0, 0], buttons };
navigator.getGamepads = () => [pad];
