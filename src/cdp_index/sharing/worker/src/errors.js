// Failures, with the codes and the shape that the local server gives them.

const HEADERS = {
  401: { "WWW-Authenticate": 'Bearer error="invalid_token"' },
};

export class Failure extends Error {
  constructor(code, message, hint = "", status = 400) {
    super(message);
    Object.assign(this, { code, hint, status });
  }

  // An unforeseen error's text may quote data, so it goes to the log and not to the caller.
  // Typeform retries a 503 for ten hours, whereas a 404 or 410 would turn its webhook off.
  static from(error) {
    if (error instanceof Failure) return error;
    console.error(error);
    const hint = "Try again. If it lasts, read the Worker's log with `wrangler tail`.";
    return new Failure("storage", "The hosted copy could not answer.", hint, 503);
  }

  content() {
    return { error: { code: this.code, message: this.message, hint: this.hint } };
  }

  response(headers = HEADERS[this.status]) {
    return Response.json(this.content(), { status: this.status, headers });
  }
}

/** Quote a caller's text for a message. */
export const quoted = (text) => `'${text.slice(0, 200).toWellFormed()}'`;
