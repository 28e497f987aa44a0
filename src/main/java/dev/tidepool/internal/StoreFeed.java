package dev.tidepool.internal;

import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Weight;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Prefetch;
import dev.tidepool.core.Scheduler;
import dev.tidepool.verticle.Task;
import io.vertx.core.json.JsonObject;
import java.util.function.BooleanSupplier;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** How a store feeds one type's tasks to a pool. Safe on any thread. */
public final class StoreFeed {
  private final Scheduler scheduler;
  private final Lane lane;
  private final TaskHandler handler;
  private final Prefetch prefetch;

  /** A claimed task inside the pool. */
  public static final class Claimed extends Task {
    private final BooleanSupplier mayStart;
    private final ObjLongConsumer<TaskStatus> onLeft;
    private long retryInMs;

    private Claimed(
        JobSpec spec,
        int earlierAttempts,
        Call call,
        BooleanSupplier mayStart,
        ObjLongConsumer<TaskStatus> onLeft) {
      super(spec, earlierAttempts, Kind.HANDLER, call, null);
      this.mayStart = mayStart;
      this.onLeft = onLeft;
    }

    @Override
    public @Nullable Object run() throws Throwable {
      if (mayStart.getAsBoolean()) {
        return super.run();
      }
      handBack(true);
      return null;
    }

    @Override
    protected void retryIn(long millis) {
      retryInMs = millis;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      onLeft.accept(finalStatus(), retryInMs);
    }

    @Override
    protected boolean isHeard() {
      return false;
    }
  }

  /** {@code onRoom} is called after {@link #room} has returned 0, once it would not. */
  public StoreFeed(PoolService pool, String type, Runnable onRoom) {
    scheduler = pool.scheduler;
    lane = pool.types.lane(type);
    handler = pool.types.handler(type);
    prefetch = new Prefetch(lane, onRoom);
  }

  /**
   * How many to claim: what can start at once, and enough to have {@code depth} waiting. Small
   * top-ups are put off.
   */
  public int room(int depth) {
    return scheduler.room(prefetch, depth, depth / 2);
  }

  /**
   * The type's defaults are not applied. Returns null if the pool is full or stopping.
   *
   * @param mayStart asked on the worker's thread; if false, the task goes back without having run
   * @param onLeft hears that the body is over or never began. A QUEUED status means that the task
   *     is to run again, after the milliseconds that come with it.
   */
  public @Nullable Claimed offer(
      TaskOptions options,
      JsonObject payload,
      int earlierAttempts,
      BooleanSupplier mayStart,
      ObjLongConsumer<TaskStatus> onLeft) {
    JobSpec spec = JobSpec.of(lane, options, Weight.of(payload, Long.MAX_VALUE).bytes(), prefetch);
    Claimed task =
        new Claimed(spec, earlierAttempts, new Task.Call(handler, payload), mayStart, onLeft);
    return scheduler.submit(task) == null ? task : null;
  }
}
