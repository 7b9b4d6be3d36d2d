// Leaves out the first release of each minor version, and waits while `option.hold` gives a reason.

import { PASS, setting, unfit, wait } from "./tagwright/gate.js";

export const about = {
  describe: () => [
    ["name", "__NAME__"],
    ["summary", "Only patched releases"],
    ["option", "hold"],
  ],
};

export const admission = {
  check(query) {
    const reason = setting(query.rule, "option.hold");
    return query.candidates.map(({ tag }) => {
      if (tag.endsWith(".0")) return unfit("has had no patch yet");
      return reason ? wait("on-hold", `${tag} waits for ${reason}`) : PASS;
    });
  },
};
