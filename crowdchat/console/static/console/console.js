import { keepLive } from "./live.js";
import "./review.js";
import "./upload.js";

// {name} in a question stands for that field of the form.
addEventListener(
  "submit",
  (event) => {
    const { submitter, target: form } = event;
    const question = submitter?.dataset.confirm?.replace(/\{(\w+)\}/g, (all, name) => form.elements[name]?.value ?? all);
    if (question && !confirm(question)) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

keepLive();
