// Bundles the dashboard into the folder that is named: index.html, login.html and assets/.
import { copyFile, mkdir, readFile, readdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL(".", import.meta.url));

/** Gives the script and the style sheet of an entry point, and the paths of the files in them. */
async function bundle(entry) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    outdir: "unwritten",
    write: false,
    metafile: true,
    bundle: true,
    minify: true,
    target: ["chrome111", "firefox115", "safari16.4"],
    loader: { ".yaml": "text", ".sql": "text", ".svg": "dataurl" },
    logLevel: "warning",
  });
  const text = (extension) => outputFiles.find((file) => file.path.endsWith(extension)).text;
  return { script: text(".js"), styles: text(".css"), inputs: Object.keys(metafile.inputs) };
}

/** Most of the libraries have their notice only in a file beside the code, which a bundler would leave behind. */
async function licenceComment(inputs) {
  const folders = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const notices = [];
  for (const folder of [...folders].sort()) {
    const file = (await readdir(join(root, folder))).find((name) => /^licen[cs]e/i.test(name));
    if (!file) throw new Error(`${folder} has no licence file`);
    notices.push(`${folder.split("node_modules/").at(-1)}\n\n${await readFile(join(root, folder, file), "utf8")}`);
  }
  return `/*! This file holds these libraries.\n\n${notices.join("\n\n").replaceAll("*/", "* /")}*/\n`;
}

async function writeDashboard(out) {
  const { script, styles, inputs } = await bundle("src/main.tsx");
  await writeFile(join(out, "assets/dashboard.js"), script + (await licenceComment(inputs)));
  await writeFile(join(out, "assets/dashboard.css"), styles);
  await copyFile(join(root, "src/logo.svg"), join(out, "assets/logo.svg"));
  await copyFile(join(root, "src/index.html"), join(out, "index.html"));
}

/** The login page is one file, since the assets are served only after a login. */
async function writeLoginPage(out) {
  const { script, styles } = await bundle("src/login/login.ts");
  const logo = await readFile(join(root, "src/logo.svg"), "base64");
  const page = (await readFile(join(root, "src/login/login.html"), "utf8"))
    .replaceAll("../logo.svg", `data:image/svg+xml;base64,${logo}`)
    .replace("<!-- styles -->", () => `<style>${styles}</style>`)
    .replace("<!-- script -->", () => `<script>${script}</script>`);
  await writeFile(join(out, "login.html"), page);
}

if (process.argv.length !== 3) {
  console.error("usage: npm run build -- OUTDIR");
  process.exit(2);
}
const out = resolve(process.argv[2]);
await mkdir(join(out, "assets"), { recursive: true });
await Promise.all([writeDashboard(out), writeLoginPage(out)]);
