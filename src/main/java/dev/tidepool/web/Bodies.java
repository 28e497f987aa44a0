package dev.tidepool.web;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.io.IOException;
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

  private final AtomicLong total = new AtomicLong();

  /** One body's part of the total, until its request and its task are both over. */
  private final class Share {
    final AtomicInteger holders = new AtomicInteger(1);
    volatile long bytes;

    void resize(long wanted) {
      long more = wanted - bytes;
      if (total.addAndGet(more) > MAX_TOTAL_BYTES && more > 0) {
        total.addAndGet(-more);
        throw new HttpException(
            429, "the tasks queued over HTTP already take " + (MAX_TOTAL_BYTES >> 20) + " MiB");
      }
      bytes = wanted;
    }

    void release() {
      if (holders.decrementAndGet() == 0) {
        total.addAndGet(-bytes);
      }
    }
  }

  /** Refuses on the headers alone, before a byte of the body is read. */
  void admit(RoutingContext context) {
    // No form and no simple cross-origin request can have this type.
    if (!String.valueOf(context.request().getHeader("Content-Type"))
        .matches("(?i)application/json\\s*(;.*)?")) {
      throw new HttpException(415, "Content-Type must be application/json");
    }
    String declared = context.request().getHeader("Content-Length");
    long length = declared == null ? MAX_BYTES : Long.parseLong(declared.strip());
    if (length > MAX_BYTES) {
      throw new HttpException(413);
    }
    Share share = new Share();
    share.resize(length);
    context.put(SHARE, share).addEndHandler(ended -> share.release());
    context.next();
  }

  /** The body; an empty one is an empty object. */
  static JsonObject json(RoutingContext context) {
    Buffer body = context.body().buffer();
    if (body == null || body.length() == 0) {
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
      throw new IllegalArgumentException(
          "the body is not JSON: "
              + (malformed instanceof JsonProcessingException json
                  ? json.getOriginalMessage()
                  : malformed.getMessage()),
          malformed);
    }
    context
        .<Share>get(SHARE)
        .resize(Math.min(MAX_TOTAL_BYTES, body.length() + BYTES_A_TOKEN * tokens));
    return new JsonObject(body);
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
