package dev.tidepool.store;

import dev.tidepool.api.TaskStatus;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Where a schedule stands.
 *
 * @param name its name
 * @param type the type of its tasks
 * @param timing {@code everyMs}, or {@code cron} and {@code zone}
 * @param nextAt null if no running node declares it
 * @param lastAt when it last made a task; null if never
 * @param lastId that task
 * @param lastState where that task stands
 * @param skipped how many firings have made no task
 * @param skippedAt when that last happened; null if never
 * @param skipReason why it did
 */
public record ScheduleStatus(
    String name,
    String type,
    JsonObject timing,
    @Nullable Instant nextAt,
    @Nullable Instant lastAt,
    @Nullable String lastId,
    TaskStatus.@Nullable State lastState,
    long skipped,
    @Nullable Instant skippedAt,
    @Nullable String skipReason) {}
