/** Starts Pyodide with the cinbox package in it. */

import { unzipSync } from "fflate";
import { loadPyodide, type PyodideAPI } from "pyodide";

declare const DOWNLOAD_BYTES: number;

const FOLDER = new URL("python/", self.location.href).href;
const PACKAGES = "/packages";

/** `onProgress` is told what share of the files has arrived. */
export async function loadPython(onProgress: (share: number) => void): Promise<PyodideAPI> {
  countDownloads((bytes) => onProgress(Math.min(1, bytes / DOWNLOAD_BYTES)));
  const [pyodide, files] = await Promise.all([
    loadPyodide({ indexURL: FOLDER, env: { PYTHONPATH: PACKAGES } }),
    fetchPackage(),
  ]);
  for (const [name, content] of Object.entries(files)) {
    const path = `${PACKAGES}/${name}`;
    pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    pyodide.FS.writeFile(path, content);
  }
  pyodide.runPython("import sys; sys.path_importer_cache.clear()"); // Python has started without that folder.
  return pyodide;
}

async function fetchPackage(): Promise<Record<string, Uint8Array>> {
  const response = await fetch(`${FOLDER}cinbox.pack`);
  const unpacked = new Response(response.body?.pipeThrough(new DecompressionStream("gzip")));
  return unzipSync(new Uint8Array(await unpacked.arrayBuffer()));
}

/**
 * Pyodide fetches its own files, and tells nothing of its progress, nor of every failure. So each response is counted
 * as it passes, and a failed one is reported as the worker's error.
 */
function countDownloads(onBytes: (total: number) => void): void {
  const plainFetch = self.fetch;
  let total = 0;
  const count = (chunk: Uint8Array) => {
    total += chunk.length;
    onBytes(total);
  };
  self.fetch = async (...request) => {
    try {
      const response = await plainFetch(...request);
      if (!response.ok) throw new Error(`${response.url} is missing`);
      const counter = new WritableStream({ write: count });
      response.clone().body?.pipeTo(counter).catch(reportError);
      return response;
    } catch (error) {
      reportError(error);
      throw error;
    }
  };
}
