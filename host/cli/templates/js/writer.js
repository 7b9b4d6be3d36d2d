// Keeps the tag in `spec.version` of a `Database`.

import { at, edit, itself, readText } from "./tagwright/writer.js";

export const about = {
  describe: () => [
    ["name", "__NAME__"],
    ["summary", "The version of a Database"],
    ["kind", "db.example/Database"],
  ],
};

export const mapping = {
  expand: itself,

  locate(target) {
    const location = at(target, "/spec/version");
    const version = readText(location);
    if (version === undefined) return [];
    const [tag, digest = null] = version.split("@");
    return [{ id: "version", at: location, tag, digest, layers: [] }];
  },

  write: (_target, changes) =>
    changes.map(({ place, tag, digest }) => edit(place.at, digest ? `${tag}@${digest}` : tag)),
};
