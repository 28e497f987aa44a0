package dev.tidepool.web;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import dev.tidepool.json.ExactJson;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Request bodies: their type, size and depth, and a bound on those being read or queued together.
 */
final class Bodies {
  static final int MAX_BYTES = 1 << 20;
  static final int MAX_DEPTH = 64;
  static final int MAX_TOTAL_BYTES = 32 << 20;

  private static final String SHARE = Share.class.getName();
  private static final JsonFactory STRICT =
      JsonFactory.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .streamReadConstraints(StreamReadConstraints.builder().maxNestingDepth(MAX_DEPTH).build())
          .build();

  /** What a parsed value takes in the heap, which for short ones is far more than their text. */
  private static final int BYTES_A_TOKEN = 32;

  /** How often a body may nearly stall before it is too slow all the same. */
  private static final int MOST_WAITS = 12;

  private final AtomicLong total = new AtomicLong();
  private final long stallMs;

  Bodies(long stallMs) {
    this.stallMs = stallMs;
  }

  /** One body's part of the total, until its request and its task are both over. */
  private final class Share {
    final AtomicInteger holders = new AtomicInteger(1);
    volatile long bytes;
    Buffer body = Buffer.buffer(0);

    void resize(long wanted) {
      long more = wanted - bytes;
      if (total.addAndGet(more) > MAX_TOTAL_BYTES && more > 0) {
        total.addAndGet(-more);
        throw full();
      }
      bytes = wanted;
    }

    void release() {
      if (holders.decrementAndGet() == 0) {
        total.addAndGet(-bytes);
      }
    }
  }

  private static HttpException full() {
    return new HttpException(
        429, "the tasks queued over HTTP already take " + (MAX_TOTAL_BYTES >> 20) + " MiB");
  }

  /**
   * Refuses on the headers alone if it can. Bytes count only as they come, so a client that stalls
   * holds few.
   */
  void read(RoutingContext context) {
    // No form and no simple cross-origin request can have this type.
    if (!String.valueOf(context.request().getHeader("Content-Type"))
        .matches("(?i)application/json\\s*(;.*)?")) {
      throw new HttpException(415, "Content-Type must be application/json");
    }
    String declared = context.request().getHeader("Content-Length");
    long length = declared == null ? 0 : Long.parseLong(declared.strip());
    if (length > MAX_BYTES) {
      throw new HttpException(413);
    } else if (total.get() + length > MAX_TOTAL_BYTES) {
      throw full();
    }
    Share share = new Share();
    context.put(SHARE, share).addEndHandler(ended -> share.release());
    HttpServerRequest request = context.request();
    if (context.body().available() || request.isEnded()) {
      // A handler of the application's has read it.
      append(share, Objects.requireNonNullElse(context.body().buffer(), Buffer.buffer()));
      context.next();
      return;
    } else if ("100-continue".equalsIgnoreCase(request.getHeader("Expect"))) {
      context.response().writeContinue();
    }
    Promise<Void> whole = Promise.promise();
    request
        .handler(
            chunk -> {
              try {
                if (!whole.future().isComplete()) {
                  append(share, chunk);
                }
              } catch (HttpException tooMuch) {
                whole.tryFail(tooMuch);
              }
            })
        .exceptionHandler(whole::tryFail)
        .endHandler(whole::tryComplete)
        .resume();
    failIfStalled(context, share, whole);
    whole.future().onComplete(read -> context.next(), failure -> refuse(context, failure));
  }

  private static void append(Share share, Buffer chunk) {
    if (share.body.length() + chunk.length() > MAX_BYTES) {
      throw new HttpException(413);
    }
    share.resize(share.bytes + chunk.length());
    share.body.appendBuffer(chunk);
  }

  private void failIfStalled(RoutingContext context, Share share, Promise<Void> whole) {
    AtomicLong seen = new AtomicLong();
    AtomicInteger waits = new AtomicInteger();
    long timer =
        context
            .vertx()
            .setPeriodic(
                stallMs,
                id -> {
                  if (seen.getAndSet(share.bytes) == share.bytes
                      || waits.incrementAndGet() == MOST_WAITS) {
                    whole.tryFail(new HttpException(408, "the body did not come in time"));
                  }
                });
    whole.future().onComplete(done -> context.vertx().cancelTimer(timer));
  }

  /** The rest of a stalled body may never come, so its connection can serve no other request. */
  private static void refuse(RoutingContext context, Throwable failure) {
    if (failure instanceof HttpException http
        && http.getStatusCode() == 408
        && context.request().version() != HttpVersion.HTTP_2) {
      context.addEndHandler(sent -> context.request().connection().close());
    }
    context.fail(
        failure instanceof HttpException
            ? failure
            : new HttpException(400, "the body was cut off"));
  }

  /** The body; an empty one is an empty object. */
  static JsonObject json(RoutingContext context) {
    Share share = context.get(SHARE);
    Buffer body = share.body;
    share.body = Buffer.buffer(0);
    if (body.length() == 0) {
      return new JsonObject();
    }
    long tokens = 0;
    try (JsonParser parser = STRICT.createParser(body.getBytes())) {
      if (parser.nextToken() != JsonToken.START_OBJECT) {
        throw new IllegalArgumentException("the body must be a JSON object");
      }
      for (; parser.nextToken() != null; tokens++) {
        parser.finishToken();
        if (parser.getParsingContext().inRoot() && parser.nextToken() != null) {
          throw new IllegalArgumentException("the body has more after its JSON object");
        }
      }
    } catch (StreamConstraintsException tooMuch) {
      throw new IllegalArgumentException(
          "the body is nested deeper than "
              + MAX_DEPTH
              + " levels, or has an overlong name or number",
          tooMuch);
    } catch (IOException malformed) {
      throw new IllegalArgumentException("the body is not JSON: " + describe(malformed), malformed);
    }
    share.resize(Math.min(MAX_TOTAL_BYTES, body.length() + BYTES_A_TOKEN * tokens));
    return ExactJson.object(body);
  }

  /** Only the place, since a parser quotes the text at fault and a refusal is published. */
  private static String describe(IOException malformed) {
    if (!(malformed instanceof JsonProcessingException json) || json.getLocation() == null) {
      return "it is not UTF-8";
    }
    return (String.valueOf(json.getOriginalMessage()).startsWith("Duplicate")
            ? "Duplicate field"
            : "a mistake")
        + " at line "
        + json.getLocation().getLineNr()
        + ", column "
        + json.getLocation().getColumnNr();
  }

  /** Keeps the body counted beyond its request, until the result is first run. */
  static Runnable hold(RoutingContext context) {
    Share share = context.get(SHARE);
    share.holders.incrementAndGet();
    AtomicBoolean released = new AtomicBoolean();
    return () -> {
      if (!released.getAndSet(true)) {
        share.release();
      }
    };
  }
}
