// The thumbnails of a map at two levels of detail: an atlas of all, and sharp tiles of those drawn.

import { unpackPayload } from "./payload.js";

const MAX_PENDING_REQUESTS = 3;
const MAX_DETAIL_TILES = 1200;

async function fetchBitmap(url, index) {
  const response = await fetch(new URL(`${url}/${index}`, document.baseURI)).catch(() => null);
  if (!response?.ok) return null;
  const { panels } = await unpackPayload(await response.bytes(), new Map());
  return panels[0]?.layers[0].pixels ?? null;
}

export class MapTiles {
  atlasPages = [];
  /** Maps an identifier to its bitmap, or to null if it is pending or has failed. */
  details = new Map();
  queue = [];
  pendingCount = 0;

  constructor(onLoad) {
    this.onLoad = onLoad;
  }

  setSource([key, atlasUrl, detailUrl, columnCount], identifiers) {
    Object.assign(this, { detailUrl, columnCount, identifiers });
    if (key === this.key) return;
    const pages = (this.atlasPages = []);
    Object.assign(this, { key, queue: [] });
    for (let page = 0; page * columnCount ** 2 < identifiers.length; page++) {
      fetchBitmap(atlasUrl, page).then((bitmap) => {
        pages[page] = bitmap;
        this.onLoad();
      });
    }
  }

  drawTile(context, index, x, y, side) {
    const detail = this.details.get(this.identifiers[index]);
    if (detail) return context.drawImage(detail, x, y, side, side);
    const { columnCount } = this;
    const row = Math.floor(index / columnCount);
    const page = this.atlasPages[Math.floor(row / columnCount)];
    if (!page) return;
    const step = page.width / columnCount;
    const [left, top] = [(index % columnCount) * step, (row % columnCount) * step];
    context.drawImage(page, left + 1, top + 1, step - 2, step - 2, x, y, side, side);
  }

  /** Replaces the queue of images whose sharp tiles are needed. */
  requestDetails(indices) {
    this.queue = indices.filter((index) => !this.details.has(this.identifiers[index])).reverse();
    while (this.queue.length && this.pendingCount < MAX_PENDING_REQUESTS) this.processQueue();
  }

  async processQueue() {
    this.pendingCount++;
    while (this.queue.length) {
      const [index, { key, details }] = [this.queue.pop(), this];
      const identifier = this.identifiers[index];
      if (details.size >= MAX_DETAIL_TILES) details.delete(details.keys().next().value);
      details.set(identifier, null);
      const bitmap = await fetchBitmap(this.detailUrl, index);
      if (key === this.key) details.set(identifier, bitmap);
      else details.delete(identifier);
      this.onLoad();
    }
    this.pendingCount--;
  }
}
