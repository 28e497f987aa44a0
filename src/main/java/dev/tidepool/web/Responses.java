package dev.tidepool.web;

import dev.tidepool.bus.Replies;
import dev.tidepool.util.Failures;
import dev.tidepool.util.Log;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;

/** JSON answers, errors included. */
final class Responses {

  private Responses() {}

  static void send(RoutingContext context, int code, JsonObject body) {
    Buffer encoded;
    try {
      encoded = body.toBuffer();
    } catch (RuntimeException | StackOverflowError notJson) {
      error(context, 500, Failures.notJson(notJson), new JsonObject());
      return;
    }
    if (!context.response().closed()) {
      context
          .response()
          .setStatusCode(code)
          .putHeader("Content-Type", "application/json")
          .end(encoded);
    }
  }

  static void error(RoutingContext context, int code, String cause, JsonObject details) {
    if (code == 429) {
      context.response().putHeader("Retry-After", "1");
    }
    send(context, code, details.put("code", code).put("error", cause));
  }

  static void failure(RoutingContext context) {
    Throwable failure = context.failure();
    int code =
        failure == null || failure instanceof HttpException
            ? context.statusCode()
            : Replies.code(failure);
    String cause =
        failure instanceof HttpException http
            ? http.getPayload()
            : failure == null ? null : failure.getMessage();
    if (context.response().headWritten() || context.response().closed()) {
      return;
    } else if (code == 500 && failure != null) {
      Log.error("The HTTP API failed", failure);
    }
    cause = code == 413 ? "the body is over 1 MiB" : cause;
    error(
        context,
        code,
        cause != null ? cause : context.response().setStatusCode(code).getStatusMessage(),
        new JsonObject());
  }
}
