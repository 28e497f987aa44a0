package dev.tidepool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.core.Controls;
import dev.tidepool.verticle.ContextJob;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** A job whose body a user submitted: an {@link ITask}, a {@link Callable} or a type's handler. */
abstract class BodyJob extends ContextJob {
  /** How to call the body, since one object may be of several kinds. */
  enum Kind {
    TASK,
    CALLABLE,
    HANDLER
  }

  /** A handler and what it is to work on. */
  record Call(TaskHandler handler, JsonObject payload) {}

  private final @Nullable Context submitter;
  private final Kind kind;
  private final Object body;

  /** Made up on demand. Owned by this object's monitor. */
  private @Nullable String plainId;

  BodyJob(Kind kind, Object body, @Nullable Controls controls) {
    this(kind, body, controls, Vertx.currentContext());
  }

  BodyJob(Kind kind, Object body, @Nullable Controls controls, @Nullable Context submitter) {
    super(controls);
    this.submitter = submitter;
    this.kind = kind;
    this.body = requireNonNull(body, "task");
  }

  @Override
  public final Object body() {
    return body;
  }

  @Override
  public final JsonObject payload() {
    return kind == Kind.HANDLER ? ((Call) body).payload : super.payload();
  }

  @Override
  public final @Nullable Object run() throws Throwable {
    return switch (kind) {
      case CALLABLE -> ((Callable<?>) body).call();
      case HANDLER -> ((Call) body).handler.handle(this);
      case TASK -> {
        ((ITask) body).executeTask();
        yield null;
      }
    };
  }

  @Override
  protected final @Nullable Context submitter() {
    return submitter;
  }

  @Override
  protected final synchronized String plainId() {
    if (plainId == null) {
      plainId = newId();
    }
    return plainId;
  }
}
