// Fields for the options of any game, from its description. Each is `{ element, read }`, or null if there are none.

import { objectFields } from "./fields.js";
import { readStored, writeStored } from "./storage.js";

// Every game has these, and a page sets them with controls of its own.
const PLATFORM_OPTIONS = ["opponent", "invited", "private"];

export function sharedFields({ options, personal_options: personal }, initial) {
  const isShared = (name) => !personal.includes(name) && !PLATFORM_OPTIONS.includes(name);
  return titledFields(options, Object.keys(options.properties).filter(isShared), initial);
}

export function personalFields({ options, personal_options: personal }, initial) {
  return titledFields(options, personal, initial);
}

/** Stores what is typed, so that a reload keeps it. `make` takes the stored values and returns the fields. */
export function keptFields(name, make, area = "sessionStorage") {
  const fields = make(readStored(name, area));
  fields?.element.addEventListener("input", () => {
    try {
      writeStored(name, fields.read(), area);
    } catch {
      // Half-typed JSON has no value yet.
    }
  });
  return fields;
}

/** Labels each field "Time bank" where the schema names it "time_bank". */
export function titledFields(schema, names, initial) {
  if (!names.length) return null;
  const titles = names.map((name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " "));
  const rename = (object, from, to) =>
    Object.fromEntries(from.flatMap((key, index) => (key in object ? [[to[index], object[key]]] : [])));
  const properties = rename(schema.properties, names, titles);
  const required = titles.filter((_, index) => schema.required?.includes(names[index]));
  const { element, read } = objectFields({ ...schema, properties, required }, rename(initial ?? {}, names, titles));
  return { element, read: () => rename(read(), titles, names) };
}
