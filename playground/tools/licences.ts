/** Writes dist/LICENSES.txt, since hosting the playground passes on the packages that it is made of. */

import { readdirSync, readFileSync, writeFileSync } from "node:fs";

interface Locked {
  version: string;
  license?: string;
  dev?: boolean;
}

export function writeLicences(): void {
  const locked: Record<string, Locked> = JSON.parse(readFileSync("package-lock.json", "utf-8")).packages;
  const shipped = Object.entries(locked).filter(([folder, { dev }]) => folder !== "" && !dev);
  const notices = shipped.map(([folder, { version, license }]) => {
    const name = folder.replace("node_modules/", "");
    const file = readdirSync(folder).find((each) => /^licen[sc]e/i.test(each));
    const text = file ? readFileSync(`${folder}/${file}`, "utf-8") : `https://www.npmjs.com/package/${name}\n`;
    return `${name} ${version} (${license})\n\n${text}`;
  });
  const own = `cinbox\n\n${readFileSync("../LICENSE", "utf-8")}`;
  writeFileSync("dist/LICENSES.txt", [own, ...notices].join(`\n${"-".repeat(80)}\n`));
}
