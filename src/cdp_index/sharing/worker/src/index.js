// The Worker's routes: read-only MCP at /mcp, /health, and Typeform's webhook.

import { Failure } from "./errors.js";
import { health } from "./health.js";
import { serveMcp } from "./mcp.js";
import { acceptWebhook } from "./webhook.js";

const ROUTES = new Map([
  ["/mcp", { methods: ["POST"], answer: serveMcp }],
  ["/health", { methods: ["GET", "HEAD"], answer: health }],
  ["/webhooks/typeform", { methods: ["POST"], answer: acceptWebhook }],
]);

export default {
  async fetch(request, env) {
    try {
      const route = ROUTES.get(new URL(request.url).pathname.replace(/\/$/, ""));
      if (!route) {
        const paths = [...ROUTES.keys()].join(" or ");
        throw new Failure("not_found", "There is nothing here.", `Use ${paths}.`, 404);
      }
      if (!route.methods.includes(request.method)) {
        const refusal = new Failure("usage", `Only ${route.methods[0]} is answered.`, "", 405);
        return refusal.response({ Allow: route.methods.join(", ") });
      }
      return await route.answer(request, env);
    } catch (error) {
      return Failure.from(error).response();
    }
  },
};
