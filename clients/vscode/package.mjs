// Packages the bundled extension as costline.vsix, under costline's own version.

import { readFileSync } from "node:fs";
import { createVSIX } from "@vscode/vsce";

// vsce refuses a manifest with no version, so the source has this one. `costline install` replaces it in its copy.
const PLACEHOLDER = "0.0.0";

function version() {
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  if (manifest.version !== PLACEHOLDER) return manifest.version;
  return /^VERSION = "(.+)"/m.exec(readFileSync("../../server/costline/__init__.py", "utf8"))[1];
}

await createVSIX({
  packagePath: "costline.vsix",
  version: version(),
  updatePackageJson: false,
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
