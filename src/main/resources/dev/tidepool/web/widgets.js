// Everything from the server enters the page through these templates, and so as text, never as markup.
import { html, nothing } from './lit/lit-html.js';
import { repeat } from './lit/directives/repeat.js';
import { count, sentence, time } from './format.js';
import { address, FRESH_MS, redraw, state } from './state.js';
import { steadyRows } from './steady.js';

export { html, nothing };

export const link = (to, label) => html`<a href=${address(to)}>${label}</a>`;
export const taskLink = id => link({ task: id }, id);
export const bad = n => n > 0 ? 'bad' : '';
export const badge = (label, mood = label) => html`<span class="badge ${mood}">${label}</span>`;

/** One that is disabled can still have the focus, which would otherwise be lost with each press. */
export function button(label, onClick, { disabled = false, name = nothing } = {}) {
  // The second click of a double click is no second wish.
  const clicked = event => disabled || event.detail > 1 || onClick();
  return html`<button type="button" name=${name} aria-disabled=${Boolean(disabled)} @click=${clicked}>${label}</button>`;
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

/** A form's handler. send(values, done) gets what these fields hold, and calls done() once the server has it. */
export const submitted = (names, send) => event => {
  event.preventDefault();
  const values = names.map(name => document.getElementById(name).value.trim());
  send(values, () => names.filter((name, i) => state.drafts[name]?.trim() === values[i]).forEach(name => delete state.drafts[name]));
};

/** Pairs of a label and a value, and perhaps a class. */
export const facts = pairs => html`<dl class="facts">${pairs.filter(Boolean).map(([label, value, mood = '']) =>
  html`<div><dt>${label}</dt><dd class=${mood}>${value}</dd></div>`)}</dl>`;

/** Each cell is a value, and perhaps a class. */
export const table = (name, headings, rows) => html`<table id=${name} data-name=${name}><thead><tr>${headings.map(heading => html`<th>${heading}</th>`)}</tr></thead>
  <tbody>${rows.map(cells => html`<tr>${cells.map(([value, mood = '']) => html`<td class=${mood}>${value}</td>`)}</tr>`)}</tbody></table>`;

/** draw(item, gone) gives a row's content, and its buttons or nothing. Past the most rows, the list says that it is cut, and adds the hint. */
export function list(id, items, keyOf, draw, whenEmpty, { most = Infinity, hint = nothing, reuse = false } = {}) {
  const rows = steadyRows(id, items.slice(0, most), keyOf, reuse);
  return html`<ul id=${id} class="list">${repeat(rows, row => row.slot, ({ key, item, gone }) => {
      const [content, buttons] = draw(item, gone);
      return html`<li class=${gone ? 'gone' : ''} data-key=${key}><div>${content}</div><div class="buttons">${buttons}</div>${failure(`${id} ${key}`)}</li>`;
    })}${rows.length === 0 ? html`<li class="quiet">${whenEmpty}</li>` : nothing}</ul>
    <p class="cut quiet">${items.length > most ? html`These are the first ${count(most)} of ${count(items.length)}. ${hint}` : nothing}</p>`;
}

/** Links to the first and the next page of a view. */
export const pages = (view, page, next, firstLabel, nextLabel) =>
  html`<nav id="pages">${page && link(view, `← ${firstLabel}`)}${next && link({ ...view, page: next }, `${nextLabel} →`)}</nav>`;

/** Draws what the view has loaded under this name, and says if that is missing or stale. */
export function loaded(name, draw) {
  const { value, at, error } = state.data[name] ?? {};
  const trouble = error ?? (value && Date.now() - at > FRESH_MS ? 'this is slow to load, and is renewed less often' : null);
  const problems = [trouble && (value ? `${trouble}; it is from ${time(at)}` : trouble), ...value?.problems ?? []].filter(Boolean);
  return html`<div>${problems.map(problem => html`<p class="error">${sentence(problem)}</p>`)}</div>
    <div class=${trouble ? 'stale' : ''}>${value ? draw(value) : error ? nothing : html`<p class="quiet">Loading…</p>`}</div>`;
}

export function progress(of) {
  return of ? html`<span class="progress"><progress max=${of.total || nothing} value=${of.total ? of.done : nothing}></progress>
    ${count(of.done)}${of.total ? ` of ${count(of.total)}` : ''}</span>` : nothing;
}

/** An exception, which opens to show its stack. */
export function thrown(text, stack) {
  return stack?.length ? html`<details><summary>${text}</summary><pre>${stack.join('\n')}</pre></details>` : html`<p>${text}</p>`;
}

export const causes = of => of.causes?.map(cause => thrown(`Caused by ${cause.error}`, cause.stack));
