// However a sign-in ends, it leads to the page that runs this.
import { forgetAll } from "./store.js";

forgetAll();
