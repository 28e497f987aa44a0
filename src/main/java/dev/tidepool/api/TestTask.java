package dev.tidepool.api;

import dev.tidepool.util.CancelActions;
import dev.tidepool.util.Check;
import dev.tidepool.util.CurrentTask;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A {@link TaskContext} for a handler's unit test, with no pool behind it. */
public final class TestTask implements TaskContext {
  private final JsonObject payload;
  private final CancelActions cancelActions = new CancelActions(this::isCancelled);
  private TaskOptions options = new TaskOptions();
  private int attempt = 1;
  private volatile boolean cancelled;
  private volatile boolean draining;
  private volatile @Nullable Progress progress;

  /** The first attempt of a task whose id and type are {@code test}. */
  public TestTask(JsonObject payload) {
    this.payload = payload;
  }

  /** For its id, type, tenant and headers. */
  public TestTask setOptions(TaskOptions options) {
    this.options = options;
    return this;
  }

  /** From 1. */
  public TestTask setAttempt(int attempt) {
    this.attempt = Check.count("attempt", attempt, 1, Integer.MAX_VALUE);
    return this;
  }

  /** As if a shutdown waited for it. */
  public TestTask setDraining(boolean draining) {
    this.draining = draining;
    return this;
  }

  /**
   * Marks it as cancelled, and runs its {@code onCancel} actions on this thread. It interrupts
   * nothing.
   */
  public void cancel() {
    cancelled = true;
    cancelActions.runAll();
  }

  /** What it last reported, if anything. */
  public @Nullable Progress lastProgress() {
    return progress;
  }

  /** Calls code that uses {@link TaskContext#current()}, with this as the current task. */
  public <T extends @Nullable Object> T call(Callable<T> body) throws Exception {
    Supplier<?> outer = CurrentTask.OF_THREAD.get();
    CurrentTask.OF_THREAD.set(() -> this);
    try {
      return body.call();
    } finally {
      CurrentTask.OF_THREAD.set(outer);
    }
  }

  @Override
  public String id() {
    return Objects.requireNonNullElse(options.getId(), "test");
  }

  @Override
  public String type() {
    return Objects.requireNonNullElse(options.getType(), "test");
  }

  @Override
  public @Nullable String tenant() {
    return options.getTenant();
  }

  @Override
  public JsonObject payload() {
    return payload;
  }

  @Override
  public Map<String, String> headers() {
    return options.getHeaders();
  }

  @Override
  public Registration onCancel(ITask action) {
    return cancelActions.add(action::executeTask)::run;
  }

  @Override
  public int attempt() {
    return attempt;
  }

  @Override
  public boolean isCancelled() {
    return cancelled;
  }

  @Override
  public void progress(long done, long total) {
    progress = new Progress(done, total);
  }

  @Override
  public boolean isDraining() {
    return draining;
  }
}
