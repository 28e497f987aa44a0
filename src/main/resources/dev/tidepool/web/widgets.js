// Everything from the server enters the page through these templates, and so as text, never as markup.
import { html, nothing } from './lit/lit-html.js';
import { repeat } from './lit/directives/repeat.js';
import { exact, sentence, time } from './format.js';
import { address, redraw, state } from './state.js';
import { steadyRows } from './steady.js';

export { html, nothing };

export const link = (to, label) => html`<a href=${address(to)}>${label}</a>`;
export const taskLink = id => link({ task: id }, id);
export const badge = (label, mood = label) => html`<span class="badge ${mood}">${label}</span>`;

export function button(label, onClick, { disabled = false, name = nothing } = {}) {
  const clicked = event => {
    // A mouse has no use for the focus, which would hold the list still.
    if (event.detail > 0) event.currentTarget.blur();
    onClick();
  };
  return html`<button type="button" name=${name} ?disabled=${disabled} @click=${clicked}>${label}</button>`;
}

/** Why the last action at this place failed. */
export function failure(place) {
  const { notice } = state;
  return notice?.failed && notice.place === place ? html`<p class="error" role="alert">${sentence(notice.text)}</p>` : nothing;
}

/** An input that shows the server's value until someone types in it. */
export function field(name, label, value, { type = 'text', options, ...more } = {}) {
  const input = document.getElementById(name);
  const text = state.drafts[name] ?? (input && input === document.activeElement ? input.value : String(value ?? ''));
  if (input && input.value !== text) input.value = text;
  const typed = event => {
    state.drafts[name] = event.target.value;
    state.notice = null;
    redraw();
  };
  return html`<label>${label} <input id=${name} type=${type} value=${input ? input.defaultValue : text} @input=${typed}
    min=${more.min ?? nothing} placeholder=${more.placeholder ?? nothing} ?required=${more.required} list=${options ? `${name}-options` : nothing}
    >${options && html`<datalist id="${name}-options">${options.map(option => html`<option value=${option}></option>`)}</datalist>`}</label>`;
}

/** Pairs of a label and a value, and perhaps a class. */
export const facts = pairs => html`<dl class="facts">${pairs.filter(Boolean).map(([label, value, mood = '']) =>
  html`<div><dt>${label}</dt><dd class=${mood}>${value}</dd></div>`)}</dl>`;

/** draw(item, gone) gives a row's content, and its buttons or nothing. */
export function list(id, items, keyOf, draw, whenEmpty) {
  const rows = steadyRows(id, items, keyOf);
  return html`<ul id=${id} class="list">${repeat(rows, row => row.key, ({ key, item, gone }) => {
    const [content, buttons] = draw(item, gone);
    return html`<li class=${gone ? 'gone' : ''} data-key=${key}><div>${content}</div><div class="buttons">${buttons}</div>${failure(`${id} ${key}`)}</li>`;
  })}${rows.length === 0 ? html`<li class="quiet">${whenEmpty}</li>` : nothing}</ul>`;
}

/** Draws what the view has loaded under this name, and says if that is missing or stale. */
export function loaded(name, draw) {
  const { value, at, error } = state.data[name] ?? {};
  const problems = [error && (value ? `${error}; this is from ${time(at)}` : error), ...value?.problems ?? []].filter(Boolean);
  return html`<div>${problems.map(problem => html`<p class="error">${sentence(problem)}</p>`)}</div>
    <div class=${error ? 'stale' : ''}>${value ? draw(value) : error ? nothing : html`<p class="quiet">Loading…</p>`}</div>`;
}

export function progress(of) {
  return of ? html`<span class="progress"><progress max=${of.total || nothing} value=${of.total ? of.done : nothing}></progress>
    ${exact(of.done)}${of.total ? ` of ${exact(of.total)}` : ''}</span>` : nothing;
}

/** An exception, which opens to show its stack. */
export function thrown(text, stack) {
  return stack?.length ? html`<details><summary>${text}</summary><pre>${stack.join('\n')}</pre></details>` : html`<p>${text}</p>`;
}

export const causes = of => of.causes?.map(cause => thrown(`Caused by ${cause.error}`, cause.stack));
