// The Worker's routes: read-only MCP at /mcp, and Typeform's webhook.

import { Failure } from "./errors.js";
import { serveMcp } from "./mcp.js";
import { acceptWebhook } from "./webhook.js";

const ROUTES = new Map([
  ["/mcp", serveMcp],
  ["/webhooks/typeform", acceptWebhook],
]);

export default {
  async fetch(request, env) {
    try {
      const route = ROUTES.get(new URL(request.url).pathname.replace(/\/$/, ""));
      if (!route) {
        const paths = [...ROUTES.keys()].join(" or ");
        throw new Failure("not_found", "There is nothing here.", `Use ${paths}.`, 404);
      }
      if (request.method !== "POST") {
        throw new Failure("usage", "Only POST is answered.", "", 405);
      }
      return await route(request, env);
    } catch (error) {
      return Failure.from(error).response();
    }
  },
};
