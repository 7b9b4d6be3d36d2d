// Keeps `local tag = '…';` in the `main.jsonnet` of an Application's folder.

import { declined, edit, file, itself, resource, span, textOf } from "./tagwright/writer.js";

export const about = {
  describe: () => [
    ["name", "jsonnet"],
    ["kind", "argoproj.io/Application"],
  ],
};

export const mapping = {
  expand: itself,

  locate(target) {
    const { source } = resource(target).spec;
    if (!source?.directory?.jsonnet) throw declined("its source is not Jsonnet");
    const main = file(source.repoURL, source.targetRevision ?? "", `${source.path}/main.jsonnet`);
    const text = textOf(main) ?? "";
    return [...text.matchAll(/(?<=local tag = ')[^']*/g)].map(({ 0: tag, index }) => {
      return { id: "tag", at: span(main, text, index, index + tag.length), tag, digest: null, layers: [] };
    });
  },

  write: (_target, changes) => changes.map(({ place, tag }) => edit(place.at, tag)),
};
