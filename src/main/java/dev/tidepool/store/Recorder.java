package dev.tidepool.store;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.Replies;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Writes outcomes in batches, and keeps them until the store is back. Owned by the pool's context.
 */
final class Recorder {
  private static final int BATCH = 2_000;
  private static final long RETRY_MS = 500;
  private static final int LONGEST_ERROR = 4_000;
  private static final int LONGEST_RESULT = 1 << 20;
  private static final int LONGEST_BATCH = 8 << 20;
  private static final String RECORD =
      """
      UPDATE tidepool_task SET claim = claim + 1, changed_at = NOW,
        state = CASE WHEN cancelled = 1 THEN 'cancelled' ELSE j.value->>2 END,
        attempts = CAST(j.value->>3 AS integer), run_ms = run_ms + CAST(j.value->>4 AS bigint),
        run_at = coalesce(NOW + CAST(j.value->>5 AS bigint), run_at),
        outcome = coalesce(j.value->>6, outcome), reason = j.value->>7"""
          + Leases.HELD
          + "RETURNING seq, claim, tidepool_task.key, state";

  private record Entry(Lease lease, JsonArray row, int length) {}

  private final Table table;
  private final PoolService service;
  private final Leases leases;
  private final Consumer<Boolean> afterWrite;

  /** Filled by any thread. */
  private final Queue<Entry> outcomes = new ConcurrentLinkedQueue<>();

  private final AtomicInteger unwritten = new AtomicInteger();
  private final Promise<Void> drained = Promise.promise();
  private boolean draining;

  /** {@code afterWrite} hears whether the batch may have made other tasks ready. */
  Recorder(Table table, PoolService service, Leases leases, Consumer<Boolean> afterWrite) {
    this.table = table;
    this.service = service;
    this.leases = leases;
    this.afterWrite = afterWrite;
  }

  /** On any thread. */
  void add(Lease lease, TaskStatus status, long retryInMs) {
    String state =
        switch (status.state()) {
          case SUCCEEDED -> "succeeded";
          case CANCELLED -> "cancelled";
          case FAILED -> "dead";
          case QUEUED, RUNNING -> retryInMs > 0 ? "delayed" : "ready";
        };
    String outcome = outcome(status);
    outcomes.add(
        new Entry(
            lease,
            lease
                .toJson()
                .add(state)
                .add(status.attempts())
                .add(status.runMs())
                .add(retryInMs > 0 ? retryInMs : null)
                .add(outcome)
                .add(status.reason() == null ? null : status.reason().name()),
            outcome == null ? 0 : outcome.length()));
    if (unwritten.getAndIncrement() == 0) {
      service.atHome(this::writeNext);
    }
  }

  private static @Nullable String outcome(TaskStatus status) {
    if (status.failure() != null) {
      String error = Replies.error(status);
      return Table.storable(error.substring(0, Math.min(LONGEST_ERROR, error.length())));
    }
    try {
      String result = status.result() == null ? "null" : Json.encode(status.result());
      return status.state() != TaskStatus.State.SUCCEEDED
          ? null
          : result.length() <= LONGEST_RESULT
              ? result
              : Json.encode("the task succeeded, but its result is over 1 MiB and was not kept");
    } catch (RuntimeException | StackOverflowError notJson) {
      // The work is done, and running it again would not mend its result.
      return Json.encode(Replies.notJson(notJson));
    }
  }

  int unwritten() {
    return unwritten.get();
  }

  private void writeNext() {
    List<Entry> batch = new ArrayList<>();
    for (int left = Math.min(BATCH, unwritten.get()), length = 0;
        left > 0 && length < LONGEST_BATCH;
        left--) {
      Entry entry = outcomes.remove();
      length += entry.length;
      batch.add(entry);
    }
    batch.sort(Comparator.comparingLong(entry -> entry.lease.seq));
    write(batch);
  }

  private void write(List<Entry> batch) {
    table
        .run(RECORD, new JsonArray(batch.stream().map(Entry::row).toList()).encode())
        .onComplete(
            rows -> {
              Map<Long, Long> written =
                  rows.stream()
                      .collect(
                          Collectors.toMap(row -> row.getLong("seq"), row -> row.getLong("claim")));
              for (Entry entry : batch) {
                leases.remove(entry.lease);
                if (written.getOrDefault(entry.lease.seq, 0L) != entry.lease.claim + 1) {
                  Reports.lost(service, entry.lease.id);
                }
              }
              if (unwritten.addAndGet(-batch.size()) > 0) {
                writeNext();
              } else if (draining) {
                drained.tryComplete();
              }
              afterWrite.accept(
                  rows.stream()
                      .anyMatch(
                          row ->
                              row.getString("key") != null
                                  || !row.getString("state").equals("succeeded")));
            },
            failure -> {
              Reports.failure(service, String.valueOf(failure.getMessage()));
              service.vertx.setTimer(RETRY_MS, id -> write(batch));
            });
  }

  /** Completes when every outcome so far is written. */
  Future<Void> drained() {
    draining = true;
    return unwritten.get() == 0 ? Future.succeededFuture() : drained.future();
  }
}
