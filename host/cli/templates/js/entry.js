// What `tagwright policy build` compiles: the policy, with a `console` that is there before it loads.

import { log } from "tagwright:policy/host@__VERSION__";
import { connect } from "./tagwright/console.js";
import * as policy from "./policy.js";

export * from "./policy.js";

connect(log, policy);
