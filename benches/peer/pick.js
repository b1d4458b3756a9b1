// Follows plan.json over a tileset with 3d-tiles-renderer, with no browser, and prints the tiles that it picks and the
// time that this takes. Nothing is decoded, and every load ends before the next frame. benches/figures/tilesets.rs sets it up.

import { readFileSync } from 'node:fs';
import { posix } from 'node:path';

const HOST = 'http://set.invalid/';
const { folder, root, world_from_set, poses, size, error_px } = JSON.parse(readFileSync('plan.json'));

globalThis.self = globalThis;
globalThis.window = { location: { href: HOST } };
globalThis.requestAnimationFrame = setImmediate;
globalThis.cancelAnimationFrame = handle => handle === -1 || clearImmediate(handle);
const { Group, PerspectiveCamera } = await import('three');
const { TilesRenderer } = await import('3d-tiles-renderer/three');
const { ImplicitTilingPlugin } = await import('3d-tiles-renderer/core/plugins');

const pathOf = url => decodeURIComponent(new URL(url, HOST).pathname).replace(/^\/+/, '');
const isIndex = path => /\.(json|subtree)$/.test(path);
const tiles = new TilesRenderer(HOST + root);
tiles.registerPlugin(new ImplicitTilingPlugin());
tiles.registerPlugin({
  // Content that begins as no known kind does is left to the next hook.
  fetchData: async url => new Response(isIndex(pathOf(url)) ? readFileSync(posix.join(folder, pathOf(url))) : 'none'),
  parseToMesh: async () => new Group(),
});
tiles.addEventListener('load-error', ({ error }) => { console.error(error); process.exit(1); });
tiles.errorTarget = error_px;
tiles.group.matrixAutoUpdate = false;
tiles.group.matrix.fromArray(world_from_set);
tiles.group.updateMatrixWorld(true);
const camera = new PerspectiveCamera(60, size[0] / size[1], 0.25, 1e6);
tiles.setCamera(camera);
tiles.setResolution(camera, ...size);

// What it draws, with the levels above that.
const picked = new Set();
function pick(tile) {
  if (tile.internal.hasRenderableContent) picked.add(pathOf(new URL(tile.content.uri, `${tile.internal.basePath}/`)));
  if (tile.parent) pick(tile.parent);
}

let selectMs = 0;
for (const { eye, rotation, fov_deg } of poses) {
  camera.position.fromArray(eye);
  camera.quaternion.fromArray(rotation);
  camera.fov = fov_deg;
  camera.updateProjectionMatrix();
  camera.updateMatrixWorld();
  const started = performance.now();
  tiles.update();
  selectMs += performance.now() - started;
  while (!tiles.root || tiles.loadProgress < 1 || tiles.processNodeQueue.running) {
    await new Promise(setImmediate);
    tiles.update();
  }
  tiles.visibleTiles.forEach(pick);
}
console.log(JSON.stringify({ select_ms: selectMs, picked: [...picked] }));
process.exit(0);
