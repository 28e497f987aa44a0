package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.core.Job;
import dev.tidepool.core.JobSpec;
import io.vertx.core.Context;
import io.vertx.core.json.JsonObject;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * A job with a user's body and the context that it came from. It is what that body sees of itself.
 */
public abstract class Task extends Job implements TaskContext {
  /** How to call the body, since one object may be of several kinds. */
  public enum Kind {
    ITASK,
    CALLABLE,
    RUNNABLE,
    HANDLER
  }

  /** The body of the kind HANDLER. */
  public record Call(TaskHandler handler, JsonObject payload) {}

  final @Nullable Context submitter;
  private final Kind kind;
  private final Object body;

  protected Task(JobSpec spec, Kind kind, Object body, @Nullable Context submitter) {
    this(spec, 0, kind, body, submitter);
  }

  protected Task(
      JobSpec spec, int earlierAttempts, Kind kind, Object body, @Nullable Context submitter) {
    super(spec, earlierAttempts);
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
    return kind == Kind.HANDLER ? ((Call) body).payload : new JsonObject();
  }

  @Override
  public @Nullable Object run() throws Throwable {
    if (kind == Kind.CALLABLE) {
      return ((Callable<?>) body).call();
    } else if (kind == Kind.HANDLER) {
      return ((Call) body).handler.handle(this);
    } else if (kind == Kind.RUNNABLE) {
      ((Runnable) body).run();
    } else {
      ((ITask) body).executeTask();
    }
    return null;
  }
}
