// Makes a site's one-time code, and shows it once.

import { post } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm } from "../core/forms.js";
import { offerCopy } from "../parts/copy.js";

/** Wire the Invite button, if this role has one. `name` is the one to offer. */
export function offerInvitation(name = "") {
  const [form, dialog] = [$("#invite-form"), $("#invited")];
  if (!form) return;
  const snippets = [$("#invited-code"), $("#invited-command")].map(slots);
  const show = (...texts) =>
    snippets.forEach((view, i) => fill(view, { text: texts[i], copy: "Copy" }));
  snippets.forEach(offerCopy);
  onClick($("#invite"), () => openForm(form, { name }));
  onSubmit(form, async (values) => {
    const { code } = await post("/api/sites/invitations", values);
    fill(slots(dialog), { subject: values.name });
    show(code, `fogward hub join ${location.origin} ${code}`);
    form.closest("dialog").close();
    dialog.showModal();
  });
  dialog.addEventListener("close", () => show());
}
