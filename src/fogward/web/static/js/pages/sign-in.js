// Signing in, with a password or a passkey.

import { $ } from "../core/dom.js";
import { signingIn, startOf } from "../parts/signing-in.js";

signingIn($("form"), (session) => location.assign(startOf(session)));
$("input").focus();
