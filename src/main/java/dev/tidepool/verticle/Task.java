package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.core.Extras;
import dev.tidepool.core.Job;
import dev.tidepool.core.JobSpec;
import dev.tidepool.util.CancelActions;
import io.vertx.core.Context;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Objects;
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

  public final @Nullable Context submitter;
  private final Kind kind;
  private final Object body;

  private static final class TaskExtras extends Extras {
    /** As its submitter left them; null for the pool's own. */
    @Nullable List<Hooks.Bound> hooks;

    /** Of the present attempt. Null until it asks for one. */
    volatile @Nullable CancelActions cancelActions;
  }

  protected Task(
      JobSpec spec, int earlierAttempts, Kind kind, Object body, @Nullable Context submitter) {
    super(spec, earlierAttempts);
    this.submitter = submitter;
    this.kind = kind;
    this.body = requireNonNull(body, "task");
  }

  @Override
  protected final Extras newExtras() {
    return new TaskExtras();
  }

  final @Nullable List<Hooks.Bound> hooks() {
    return extras() instanceof TaskExtras own ? own.hooks : null;
  }

  final void setHooks(List<Hooks.Bound> hooks) {
    ((TaskExtras) ownExtras()).hooks = hooks;
  }

  private @Nullable CancelActions cancelActions() {
    return extras() instanceof TaskExtras own ? own.cancelActions : null;
  }

  @Override
  public final Object body() {
    return body;
  }

  public final boolean hasHandler() {
    return kind == Kind.HANDLER;
  }

  @Override
  public final JsonObject payload() {
    return kind == Kind.HANDLER ? ((Call) body).payload : new JsonObject();
  }

  @Override
  public final synchronized Registration onCancel(ITask action) {
    CancelActions actions =
        Objects.requireNonNullElseGet(cancelActions(), () -> new CancelActions(this::isCancelled));
    ((TaskExtras) ownExtras()).cancelActions = actions;
    return actions.add(action::executeTask)::run;
  }

  @Override
  protected final void onAborted(Runnable interrupt) {
    CancelActions actions = cancelActions();
    if (actions != null && !actions.isEmpty() && isCancelled()) {
      actions.runBefore(interrupt);
    } else {
      interrupt.run();
    }
  }

  /**
   * On its worker: when a stored task began to wait for this attempt, in epoch milliseconds; else
   * 0.
   */
  public long waitingSince() {
    return 0;
  }

  /** Whether its body sets up its own context, as the tasks of Vert.x's worker pools do. */
  protected boolean bringsItsContext() {
    return false;
  }

  /** If false, the attempt ends without its hooks and its body. */
  protected boolean mayStart() {
    return true;
  }

  final void attemptEnded() {
    CancelActions actions = cancelActions();
    if (actions != null) {
      ((TaskExtras) ownExtras()).cancelActions = null;
      actions.closeAll();
    }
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
