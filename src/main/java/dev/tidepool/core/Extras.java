package dev.tidepool.core;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Progress;
import io.vertx.core.json.JsonObject;
import java.lang.ref.SoftReference;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What few jobs need, kept apart so that the others do not carry it. */
public class Extras {
  /** Stands for those of a job that has none. It is only read. */
  static final Extras NONE = new Extras();

  /** Why the pool ended the job; null if its body did. */
  PoolException.@Nullable Reason reason;

  int throttles;

  /** Whether it waits because it was throttled, or for the end of an outage. */
  boolean waitsForDownstream;

  /** Whether a clear or a close dropped it before it ever started. */
  boolean returned;

  /** Whether it was cancelled by someone who may not interrupt its body. */
  volatile boolean mayNotBeInterrupted;

  /** Written by the body. */
  volatile @Nullable Progress progress;

  /** Of the attempts that were retried. A queue full of them may be given up for want of memory. */
  volatile @Nullable SoftReference<List<JsonObject>> errors;
}
