// Short names that still tell functions apart, and how to cut one that does not fit.
"use strict";

class Names {
  static WORD = /\w+(?:::\w+)*|[*&]+/g;

  /** @param {{name: string, object: string, file: string}[]} functions */
  constructor(functions, shortNames) {
    this.functions = functions;
    this.stems = functions.map(({ name }, id) => shortNames[id - FOLDED - 1] || name);
    this.hints = functions.map(() => ""); // what tells one from the others with its stem
    /** @type {Map<string, number[]>} */
    this.byStem = new Map();
    this.stems.forEach((stem, id) => addToGroup(this.byStem, stem, id));
    for (const ids of this.byStem.values()) if (ids.length > 1) this.tellApart(ids);
    this.isFull = false;
  }

  // A hint is the word at each place where a name parts from the others.
  tellApart(ids) {
    const wordsOf = (id, rank) => {
      const { name, object, file } = this.functions[id];
      const words = name === this.stems[id] ? [] : name.slice(0, 1e5).match(Names.WORD) ?? [];
      return [...words, object, file.slice(file.lastIndexOf("/") + 1), `#${rank + 1}`];
    };
    const all = ids.map((id, rank) => ({ id, words: wordsOf(id, rank) }));
    const pending = [{ members: all, at: 0, hint: [] }];
    while (pending.length > 0) {
      let { members, at, hint } = pending.pop();
      if (members.length === 1) {
        this.hints[members[0].id] = hint.filter(Boolean).join(" ");
        continue;
      }
      while (members.every(({ words }) => words[at] === members[0].words[at])) at++;
      const groups = new Map();
      for (const member of members) addToGroup(groups, member.words[at], member);
      const unscoped = (word) => word?.split("::").at(-1);
      const needsScopes = new Set([...groups.keys()].map(unscoped)).size < groups.size;
      for (const [word, group] of groups) {
        const shown = needsScopes ? word : unscoped(word);
        pending.push({ members: group, at: at + 1, hint: [...hint, shown] });
      }
    }
  }

  hintOf(id) {
    return this.hints[id] ? ` ‹${this.hints[id]}›` : "";
  }

  of(id) {
    return this.isFull ? this.functions[id].name : this.stems[id] + this.hintOf(id);
  }

  // At most `room` characters. Scopes go first, from the left; the function's own name goes last.
  fit(id, room) {
    const cut = (text, length) => {
      if (text.length <= length) return text;
      const head = length < 12 ? length - 1 : length >> 1;
      return `${text.slice(0, head)}…${text.slice(text.length - (length - head - 1))}`;
    };
    if (this.of(id).length <= room) return this.of(id);
    const stem = this.stems[id].slice(-500);
    const hint = this.hintOf(id);
    if (stem.length + hint.length <= room) return stem + hint;
    let own = stem;
    for (const scope of stem.matchAll(/::|[./](?!so\b)(?=[A-Za-z_(])/g)) {
      own = stem.slice(scope.index + scope[0].length);
      if (own.length + hint.length < room) return `…${own}${hint}`;
    }
    const ownRoom = Math.min(own.length, Math.max(room - hint.length, room >> 1, 10));
    if (!hint || room - ownRoom < Math.min(hint.length, 8)) return cut(own, room);
    return `${cut(own, ownRoom)} ‹${cut(this.hints[id], room - ownRoom - 3)}›`;
  }

  homonymsOf(id) {
    const { name } = this.functions[id];
    return this.byStem.get(this.stems[id]).filter((other) => this.functions[other].name === name);
  }

  // A text that finds the function again in another page of the same program.
  keyOf(id) {
    const { name } = this.functions[id];
    const rank = this.homonymsOf(id).indexOf(id);
    return rank > 0 ? `${name}\t${rank}` : name;
  }

  // By such a text, or by a short name; 0 when there is no such function.
  find(key) {
    const [, name, rank] = /^(.*?)(?:\t(\d+))?$/s.exec(key);
    const first = this.functions.findIndex((each) => each.name === name);
    const ids = first < 0 ? this.byStem.get(name) : this.homonymsOf(first);
    return ids?.[Number(rank ?? 0)] ?? 0;
  }
}
