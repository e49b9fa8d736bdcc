// Reading D1: SQL with named parameters, and the database that an audience may read.

import { AUDIENCE_KEY, ROOT_SLUG } from "./constants.js";
import { Failure, quoted } from "./errors.js";

export class Database {
  constructor(binding) {
    this.binding = binding;
  }

  /** Return the rows of one statement. */
  async all(sql, params) {
    return (await this.batch([[sql, params]]))[0];
  }

  /** Return the rows of each `[sql, params]`. They are one transaction, and count as one query. */
  async batch(statements) {
    if (!statements.length) return [];
    const results = await this.binding.batch(statements.map((each) => this.#prepare(...each)));
    return results.map((result) => result.results);
  }

  // D1 binds only by position. An array or an object is bound as JSON, for json_each.
  #prepare(sql, params = {}) {
    const names = [];
    const numbered = sql.replace(/:([a-z_]+)/g, (_, name) => {
      return `?${names.indexOf(name) + 1 || names.push(name)}`;
    });
    const values = names.map((name) => params[name] ?? null);
    const bound = values.map((each) =>
      each && typeof each === "object" ? JSON.stringify(each) : each,
    );
    return this.binding.prepare(numbered).bind(...bound);
  }
}

/** What one caller may read. A database holds one audience's rows, so only projects are filtered. */
export class View extends Database {
  // Null stands for every project.
  projects = null;

  static async open(env, audience, project) {
    const name = audience.toUpperCase();
    const view = new View(env[name]);
    const [marks, projects] = await view.#contents();
    // Were two ids swapped in the configuration, the public would read the team's records.
    if (marks[0]?.value !== audience) {
      const hint = `Run \`cdp-index publish d1 --audience ${audience}\`, and check the binding ${name}.`;
      throw new Failure("refused", `No ${audience} copy is published here.`, hint);
    }
    view.inbox = audience === "internal" && env.INBOX ? new Database(env.INBOX) : null;
    if (project) {
      const folder = project.replace(/^\/|\/$/g, "");
      const slug = projects.find((each) => each.path === folder)?.slug ?? project.toLowerCase();
      const slugs = new Set([ROOT_SLUG, ...projects.map((each) => each.slug)]);
      if (!slugs.has(slug)) {
        const hint = `The projects are: ${[...slugs].join(", ")}.`;
        throw new Failure("usage", `There is no project ${quoted(project)}.`, hint);
      }
      view.projects = [slug, ROOT_SLUG];
    }
    return view;
  }

  /** Return a SQL condition: the row of `table` is in one of the caller's projects. */
  inScope(table) {
    return `(:projects IS NULL OR ${table}.project_id IN (SELECT value FROM json_each(:projects)))`;
  }

  batch(statements) {
    const { projects } = this;
    return super.batch(statements.map(([sql, params]) => [sql, { projects, ...params }]));
  }

  async #contents() {
    if (!this.binding) return [[], []];
    try {
      return await this.batch([
        ["SELECT value FROM meta WHERE key = :key", { key: AUDIENCE_KEY }],
        ["SELECT slug, path FROM projects ORDER BY slug"],
      ]);
    } catch (error) {
      if (isMissingTable(error)) return [[], []];
      throw error;
    }
  }
}

export const isMissingTable = (error) => error.message.includes("no such table");
