package dev.tidepool;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.bus.PoolPort;
import dev.tidepool.core.Job;
import dev.tidepool.core.PoolCore;
import dev.tidepool.core.PoolEvent;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Serves the bus from a pool. */
final class MessagePort implements PoolPort {
  private static final TaskOptions NO_OPTIONS = new TaskOptions();

  private final PoolRuntime runtime;
  private final PoolCore core;
  private final TaskTypes types;

  /** Tells its listener from the worker's thread, which spares a reply one hop. */
  private final class MessageJob extends BodyJob {
    private final @Nullable Listener listener;

    MessageJob(Kind kind, Object body, TaskOptions options, @Nullable Listener listener) {
      super(kind, body, types.controls(options));
      this.listener = listener;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      if (listener != null) {
        listener.onOutcome(finalStatus());
      } else if (failure != null && finalStatus().state() == TaskStatus.State.FAILED) {
        runtime.logUnheard(PoolEvent.failure(PoolEvent.Kind.TASK_FAILED, this, failure));
      }
    }
  }

  MessagePort(PoolRuntime runtime, TaskTypes types) {
    this.runtime = runtime;
    this.core = runtime.core;
    this.types = types;
  }

  @Override
  public String submit(JsonObject payload, TaskOptions options, @Nullable Listener listener) {
    TaskHandler handler;
    try {
      handler = types.handler(options.getType());
    } catch (PoolException unknown) {
      reject(String.valueOf(unknown.getMessage()));
      throw unknown;
    }
    return submit(
        new MessageJob(
            BodyJob.Kind.HANDLER, new BodyJob.Call(handler, payload), options, listener));
  }

  @Override
  public String submit(ITask task, @Nullable Listener listener) {
    return submit(new MessageJob(BodyJob.Kind.TASK, task, NO_OPTIONS, listener));
  }

  private String submit(Job job) {
    PoolException refusal = core.submit(job);
    if (refusal != null) {
      throw refusal;
    }
    return job.id();
  }

  @Override
  public void reject(String reason) {
    core.reject(reason);
  }

  @Override
  public void logUnheard(String reason) {
    runtime.logUnheard(new PoolEvent(PoolEvent.Kind.REJECTED, reason, Map.of()));
  }

  @Override
  public boolean cancel(String id) {
    return core.cancel(id);
  }

  @Override
  public Optional<TaskStatus> status(String id) {
    return core.status(id);
  }

  @Override
  public void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers) {
    core.resize(minWorkers, maxWorkers);
  }

  @Override
  public void setPaused(boolean paused) {
    core.setPaused(paused);
  }

  @Override
  public int clear() {
    return core.clear();
  }

  @Override
  public PoolStats stats() {
    return core.stats();
  }
}
