// Building the page. Strings only ever become text nodes, so no name can be read as markup.

export const byId = (id) => document.getElementById(id);

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** An element such as `make("p.notice", "text")`. A plain object among the children sets properties. */
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of nodes(children)) {
    if (child.constructor === Object) Object.assign(element, child);
    else element.append(child);
  }
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...nodes(children));
export const button = (label, onclick, ...rest) => make("button", { onclick }, label, rest);
export const listed = (items, separator = ", ") => items.map((item, k) => [k > 0 && separator, item]);

/** A line of a list. Clicking `label` opens it. */
export const row = (label, onclick, isCurrent, ...rest) =>
  make("div.row", { ariaCurrent: String(isCurrent) }, make("button.open", { onclick }, label), rest);

/** A drop-down list of `items`. */
export function chooser(title, items, label, chosen, choose) {
  const options = items.map((item) => make("option", { selected: item === chosen }, label(item)));
  return make("select", { ariaLabel: title, onchange: (event) => choose(items[event.target.selectedIndex]) }, options);
}
